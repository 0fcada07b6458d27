#pragma once

#include <memory>
#include <optional>

#include "front/io/channel.h"
#include "front/monitor_link.h"
#include "http1/refusal.h"

namespace space::front {

// A connection to an origin, asked of the monitor. The task is woken when it has come or failed.
class Dial {
 public:
  Dial(MonitorLink& monitor, Task& task, const Endpoint& endpoint)
      : task_(task), question_(monitor.ask(task, gateway::Connect{.endpoint = endpoint})) {}

  // Null until connected.
  Channel* channel();
  std::unique_ptr<Channel> take_channel() { return std::move(channel_); }
  // As of the last call of `channel`.
  const std::optional<Refusal>& failure() const { return failure_; }

 private:
  Task& task_;
  Question question_;
  std::unique_ptr<Channel> channel_;
  std::optional<Refusal> failure_;
};

}  // namespace space::front

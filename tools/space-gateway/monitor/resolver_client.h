// The monitor's side of space-resolver. That process runs only while names are being looked up, so an idle
// gateway does not pay for it, and a change to resolv.conf is seen by the next one.
#pragma once

#include <map>
#include <string>

#include "gateway_state/judge.h"
#include "gateway_wire/messages.h"
#include "monitor/event_loop.h"
#include "os/process.h"

namespace space {

struct Found {
  gateway::Lookup result = gateway::Lookup::failed;
  std::uint32_t ttl_seconds = 0;
  std::vector<IpAddress> addresses;  // IPv4 first
  std::vector<std::string> records;  // as in gateway::Resolved
  // A failure is our own if the question was never asked, or was one of a crowd that may have drowned it.
  // It then says nothing about what the host can resolve.
  bool is_our_fault = false;
};

class ResolverClient {
 public:
  using Done = std::function<void(Found)>;

  // With a judge, it asks from that one's uplink if there is one.
  ResolverClient(EventLoop& loop, const Fd& netns, const Judge* judge)
      : loop_(loop), netns_(netns), judge_(judge) {}
  ~ResolverClient() { stop(); }

  // Calls back once, perhaps at once; with Lookup::failed if `patience` runs out.
  void look_up(const std::string& name, std::uint16_t type, std::chrono::milliseconds patience, Done done);

 private:
  struct Pending {
    std::uint16_t type;
    Done done;
    EventLoop::Handle timeout;
  };

  void start();
  void stop();
  void receive();
  void finish(std::uint32_t id, Found found);

  EventLoop& loop_;
  const Fd& netns_;
  const Judge* judge_;
  ProcessId process_;
  Deadline fresh_until_ = 0s;
  Fd socket_;
  EventLoop::Handle watch_;
  EventLoop::Handle idle_timer_;
  std::map<std::uint32_t, Pending> pending_;
  std::uint32_t last_id_ = 0;
  std::uint32_t last_crowded_id_ = 0;  // each pending lookup up to this one has been in a crowd
};

}  // namespace space

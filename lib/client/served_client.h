// A client that has no privilege, and gets to its sandbox by way of the server's root side. The server's own
// front is one, and so is a command on another machine.
#pragma once

#include "api_wire/json_lines.h"
#include "client/client.h"

namespace space {

// The way to the root side, whose requests tools/space-api/attachments.h describes. Each call throws the
// server's refusal, or Unreachable.
class Passage {
 public:
  struct Dialled {
    Json answer;
    Fd agent;  // empty if it did not answer
    Fd activity;
  };

  virtual ~Passage() = default;
  virtual Dialled dial(const Json& request, Deadline deadline) = 0;
  virtual JsonLines watch(const Json& request) = 0;
  virtual Json advice(const Json& request) = 0;
};

class ServedClient : public Client {
 public:
  // `request` has "sandbox" and "wake".
  ServedClient(std::shared_ptr<Passage> passage, Json request);

  const Record& record() const override { return record_; }
  std::chrono::milliseconds patience() const override { return patience_; }
  std::unique_ptr<SandboxWatch> watch() const override;
  Json advice() const override;

 private:
  class Watch;

  std::shared_ptr<Passage> passage_;
  Json request_;
  mutable Passage::Dialled first_;  // its connection goes to whoever dials at once
  Deadline first_is_stale_ = 1s;
  pid_t maker_;
  Record record_;
  std::chrono::milliseconds patience_;
};

}  // namespace space

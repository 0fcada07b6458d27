#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "client/sandbox_watch.h"
#include "common/error.h"
#include "sandbox/record.h"
#include "sandbox/template_command.h"

namespace space {

// A program's use of one sandbox, on this host or through a server. While it lasts, the sandbox is not idle.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  virtual ~Client() = default;

  // As it was once it ran. Through a server it has only its names and what its commands get.
  virtual const Record& record() const = 0;
  // How long the agent of a running VM may fail to answer.
  virtual std::chrono::milliseconds patience() const = 0;
  virtual std::unique_ptr<SandboxWatch> watch() const = 0;
  // What the gateway has refused since this client began: see advice_since().
  virtual Json advice() const = 0;

  // A path of the guest, with a relative one taken from the commands' default directory.
  std::string guest_path(std::string_view path) const { return space::guest_path(record().command, path); }
  // An error of this sandbox's agent or of the way to it, with the sandbox's name in front.
  Error blame(const Error& error) const { return {error.code(), record().title(), error}; }
};

}  // namespace space

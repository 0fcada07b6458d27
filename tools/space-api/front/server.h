// What the front's threads share. None of it is worth keeping, so the server may be killed at any moment.
#pragma once

#include <array>
#include <atomic>

#include "front/quotas.h"
#include "front/watches.h"
#include "transport/transport.h"

namespace space::api {

using Visitor = Reception::Visitor;

struct Server {
  RootSide root;
  std::string domain;  // of guests' ports; may be empty
  std::string openapi;
  std::string e2b_script;  // for guests: see e2b/guest_script.h

  Watches watches = {};
  Quota connections{1280, 4096};
  Quota local_connections{1280, 4096};  // so that strangers cannot keep the host's users out
  Quota large_bodies{8, 64};
  RateLimit requests{500, 2000};
  std::array<std::atomic<std::uint64_t>, 6> answers = {};  // by the first digit of their status
};

}  // namespace space::api

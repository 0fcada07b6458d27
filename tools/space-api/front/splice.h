#pragma once

#include <string>

#include "os/poll_set.h"

namespace space::api {

struct SpliceEnd {
  int socket;
  std::string received = {};  // from it already
};

// Carries bytes both ways until the client has gone, or the other end has ended and the client has had time
// to take its last bytes. `each_turn` may add to each wait, and may throw to end it.
void splice(SpliceEnd client, SpliceEnd inner, const std::function<void(PollSet&)>& each_turn = {});

}  // namespace space::api

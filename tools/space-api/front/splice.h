#pragma once

#include <string>

namespace space::api {

struct SpliceEnd {
  int socket;
  std::string received = {};  // from it already
};

// Carries bytes both ways between two sockets, until either has ended and its last bytes have been passed on.
void splice(SpliceEnd one, SpliceEnd other);

}  // namespace space::api

// --peer: an existing network namespace that stands in for the VM.
#pragma once

#include <string>

#include "common/fd.h"

namespace space {

// Throws Exit::usage unless `path` is a network namespace other than the caller's.
Fd open_peer(const std::string& path);

// Throws Exit::conflict if the namespace is some sandbox's peer already, or has another way out.
void check_peer_is_free(const Fd& peer, const std::string& path);

}  // namespace space

// A sandbox that is changing hands between this host and an object store.
//
// Ownership passes by one write to the store, whose answer can be lost. So the intent is made durable first,
// and until the outcome is known the sandbox may belong to another host, and must not run here.
#pragma once

#include <optional>
#include <string>

#include "sandbox/sandbox.h"

namespace space {

struct Transit {
  enum class Way { push, pull };

  Way way;
  std::string url;
  std::string stream;  // which one a pull has unpacked
};

std::optional<Transit> transit_of(const Sandbox& sandbox);
// Both are durable.
void begin_transit(const Sandbox& sandbox, const Transit& transit);
void end_transit(const Sandbox& sandbox);

// Throws Exit::conflict, with the command that settles it, if the sandbox is in transit.
void require_settled(const Sandbox& sandbox);

}  // namespace space

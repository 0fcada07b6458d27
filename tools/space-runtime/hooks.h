#pragma once

#include "client/client.h"
#include "space-runtime/state.h"

namespace space::runtime {

// Runs the configuration's hooks of that kind on the host, and throws at the first that fails. They run in
// `netns`, unless that is empty.
void run_hooks(const Container& container, const char* kind, Status status, const Fd& netns = {});

// For those whose failure changes nothing: each is a warning.
void run_late_hooks(const Container& container, const char* kind, Status status);

// Those of startContainer, which run in the container.
void run_start_hooks(const Container& container, const Client& client);

}  // namespace space::runtime

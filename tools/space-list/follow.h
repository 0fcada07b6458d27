#pragma once

#include "root/root.h"

namespace space {

// Prints the descriptor of each of the view's sandboxes, and again whenever its state changes or it is
// removed. Returns when nobody reads.
void follow_sandboxes(const Root& root);

}  // namespace space

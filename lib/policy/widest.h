// Whether one policy stays within another.
#pragma once

#include "policy/policy.h"

namespace space {

// `wanted`, with the denials of `widest`. Throws Exit::denied, naming the rule, if it would allow what
// `widest` does not. Credentials open no destination, and are not looked at.
Policy held_within(Policy wanted, const Policy& widest);

}  // namespace space

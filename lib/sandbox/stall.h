// A process that a signal has stopped is alive, but answers nothing. Unlike other hangs, that shows at once.
#pragma once

#include "sandbox/record.h"

namespace space {

bool is_stalled(const ProcessId& process);
bool is_stalled(const Gateway& gateway);  // any of it

}  // namespace space

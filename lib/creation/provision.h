#pragma once

#include "sandbox/sandbox.h"
#include "storage/store.h"

namespace space {

// Makes and saves a sandbox in state `created`, with its disk. If that fails, nothing is left.
// Without a name it gets one that starts with `name_prefix`; an entry of a pool gets none.
Sandbox provision(const Root& root, const Store& store, Record record, std::string_view name_prefix);

// Gives a sandbox its name, and starts the process that removes it when record.owner ends.
void christen(Sandbox& sandbox, std::string_view name_prefix);

}  // namespace space

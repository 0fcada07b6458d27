// Verbs of the `space` script, for programs. Each lifecycle is written once, in that script, and this is the
// only code that runs it. A verb says on our stderr why it fails. It gets neither our stdin nor our stdout.
#pragma once

#include "common/error.h"
#include "os/process.h"
#include "root/root.h"

namespace space::driver {

// Any verb, for a caller that starts it and waits for it in its own way.
Spawn verb(const Root& root, std::vector<std::string> arguments);

// Likewise for one of the tools, whose name comes first.
Spawn tool(const Root& root, std::vector<std::string> words);

// For what outlives its caller, whose environment may hold credentials: keeps only the settings of a launch.
Spawn without_environment(Spawn request, const Root& root);

Exit wake(const Root& root, const std::string& name_or_id);
// For a sandbox that many may ask for at once. One runs the wake, and the others wait for that and say `ok`.
Exit wake_once(const Root& root, const std::string& id);
Exit suspend(const Root& root, const std::string& id);

// In the background, and in a session of its own. It gives `first` a moment to end, so as not to slow it.
void refill_pool(const Root& root, const std::string& key, const ProcessId& first);

}  // namespace space::driver

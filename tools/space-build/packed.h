// A build on its way through a server: a JSON object, and the context as a tar archive that only the builder
// opens.
#pragma once

#include "space-build/builder.h"

namespace space {

// Has the server carry it out, and returns the exit code.
int send_build(const Build& build);

// Reads the object from kBuildRequestFd, and the archive from stdin into `scratch`.
Build receive_build(const Root& root, const Volume& volume, const Staging& scratch, const std::string& name,
                    bool refresh);

}  // namespace space

// A base is the snapshot of a freshly booted template, from which new sandboxes resume.
#pragma once

#include <string>

#include "btrfs/volume.h"
#include "sandbox/record.h"

namespace space {

// The path of the ref to the base for this sandbox's template and machine. There may be none yet.
std::string base_ref(const Volume& volume, const Record& record, const Json& platform);

// Lets go of the template's least recently used bases that no sandbox has, until few enough are left. Each
// size of machine has a base, and nobody is charged for it.
void drop_spare_bases(const Volume& volume, const Record& record);

// A short, stable file name for a set of facts. Not for anything that an adversary chooses.
std::string key_of(const Json& facts);

}  // namespace space

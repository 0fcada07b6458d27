#pragma once

#include <string>
#include <vector>

#include "space-template/recipe.h"

namespace space {

// Debian with the default template's packages and those of `include`, each a list by commas or spaces.
Recipe debian_recipe(const Root& root, const std::vector<std::string>& include);

}  // namespace space

#pragma once

#include <string>

#include "space-template/recipe.h"

namespace space {

// Tells what kind of thing `source` is. `scratch` is an empty directory that must outlive the recipe.
Recipe import_recipe(const Root& root, const std::string& source, bool plain_http,
                     const std::string& scratch);

}  // namespace space

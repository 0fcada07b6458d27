// The tagged templates: listing and removal.
#pragma once

#include <string>
#include <vector>

#include "template/template.h"

namespace space {

Json to_json(const Volume& volume, const Template& entry);
void print_templates(const Volume& volume, const std::vector<Template>& templates);

// Removes a tag, or every tag of a digest. The files stay for as long as a sandbox needs them.
void remove_template(const Root& root, const Volume& volume, const std::string& reference);

// Gives it these names too.
Template tag_template(const Root& root, const Volume& volume, const std::string& source,
                      const std::vector<std::string>& names);

}  // namespace space

// The tagged templates: listing and removal.
#pragma once

#include <string>
#include <vector>

#include "template/template.h"

namespace space {

// One for each tag, in the order of their names.
std::vector<Template> tagged_templates(const Root& root, const Store& store);

Json to_json(const Store& store, const Template& entry);
void print_templates(const Store& store, const std::vector<Template>& templates);

// Removes a tag, or every tag of a digest. The files stay for as long as a sandbox needs them.
void remove_template(const Root& root, const Store& store, const std::string& reference);

}  // namespace space

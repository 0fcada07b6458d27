// Container images, fetched by skopeo and unpacked by umoci.
#pragma once

#include <string>

#include "space-template/recipe.h"

namespace space {

struct ContainerImage {
  std::string location;  // with its transport, as skopeo takes it: "docker://…", "oci:…"
  std::string name;      // as the user gave it
  bool plain_http = false;
};

// Reads only the image's configuration. `scratch` is for skopeo's temporary files.
Recipe container_recipe(const Root& root, const ContainerImage& image, const std::string& scratch);

}  // namespace space

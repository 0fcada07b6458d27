#include "front/e2b/base_image.h"

#include <algorithm>

#include "common/sha256.h"
#include "common/text.h"
#include "front/e2b/catalog.h"
#include "front/verb_run.h"

namespace space::api::e2b {
namespace {

// ubuntu:22.04 is the template of that name, and e2bdev/base is e2bdev-base or else base.
std::vector<std::string> local_names(std::string_view image) {
  for (const std::string_view start : {"docker.io/", "library/"}) {
    if (image.starts_with(start)) image.remove_prefix(start.size());
  }
  const std::size_t colon = std::min(image.find(':', image.rfind('/') + 1), image.size());
  std::string name(image.substr(0, colon));
  std::ranges::replace_if(name, [](char c) { return c == '/' || c == '.' || c == ':'; }, '-');
  name += colon < image.size() ? image.substr(colon) : ":latest";
  if (name == "e2bdev-base:latest") return {name, "base:latest"};
  return {name};
}

std::optional<Json> local_image(const Catalog& catalog, const std::string& image) {
  for (const std::string& name : local_names(image)) {
    for (const Json& entry : catalog.entries()) {
      // One with memory is the result of a build, which may well have its image's name.
      if (entry["name"] == name && !entry["live"].boolean()) return entry;
    }
  }
  return std::nullopt;
}

// The gateway verifies a host that a policy names, by the host's own certificates. So a registry may have
// those of the operator's authority.
Json builder_for(const std::string& image, const Json& policy) {
  const std::string first = image.substr(0, image.find('/'));
  const bool is_host =
      first != image && first != "docker.io" && first.find_first_of(".:") != std::string::npos;
  Json builder = Json::object({{"policy", policy}});
  return policy["default"] == "allow" ? builder.set("allow", std::vector{is_host ? first : "@docker"})
                                      : builder;
}

void pull(const Errand& errand, const std::string& image, const Json& arguments, const Sink& log) {
  std::string said;
  try {
    VerbRun(errand, "dockerfile", arguments).finish([&](std::string_view text) {
      log(text);
      keep_end(said, text, 2 * kKiB);
    });
  } catch (const Error& error) {
    const std::size_t last = said.rfind("ERROR: ");
    throw Error(
        error.code(), image,
        cat("cannot be pulled: ",
            last == std::string::npos ? error.what() : said.substr(last, said.find('\n', last) - last)));
  }
}

}  // namespace

Json base_of(const Errand& errand, const Json& recipe, const Json& policy, const Sink& log) {
  const Catalog catalog(errand);
  if (recipe.has("fromTemplate")) return catalog.get(Reference::parse(recipe["fromTemplate"].string()));
  const std::string image = recipe["fromImage"].string();
  if (auto entry = local_image(catalog, image)) return *std::move(entry);

  const Reference pulled{"image-" + sha256(image).substr(0, 16)};
  const Json input =
      Json::object({{"dockerfile", cat("FROM ", image, '\n')}, {"builder", builder_for(image, policy)}});
  pull(errand, image,
       Json::object(
           {{"template", pulled.native()}, {"refresh", recipe["force"].boolean_or(false)}, {"input", input}}),
       log);
  return Catalog(errand).get(pulled);
}

}  // namespace space::api::e2b

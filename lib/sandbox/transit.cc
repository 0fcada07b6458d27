#include "sandbox/transit.h"

#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

constexpr const char* kTransitFile = "transit.json";

}  // namespace

std::optional<Transit> transit_of(const Sandbox& sandbox) {
  const auto text = read_if_exists(sandbox.path(kTransitFile));
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text, sandbox.path(kTransitFile));
  json.version(1);
  return Transit{json["way"].string() == "push" ? Transit::Way::push : Transit::Way::pull,
                 json["url"].string(), json["stream"].string()};
}

void begin_transit(const Sandbox& sandbox, const Transit& transit) {
  const Json json = Json::object({{"v", 1},
                                  {"way", transit.way == Transit::Way::push ? "push" : "pull"},
                                  {"url", transit.url},
                                  {"stream", transit.stream}});
  replace_file(sandbox.path(kTransitFile), json.dump() + '\n');
}

void end_transit(const Sandbox& sandbox) {
  remove_file(sandbox.path(kTransitFile));
  sync_path(sandbox.root().sandbox_dir(sandbox.id()));
}

void require_settled(const Sandbox& sandbox) {
  const auto transit = transit_of(sandbox);
  if (!transit) return;
  const std::string name = sandbox.record().title();
  const bool pushing = transit->way == Transit::Way::push;
  throw Error(
      Exit::conflict, name,
      cat("its ", pushing ? "push" : "pull", " was cut short, so another host may have it"),
      cat("space ", pushing ? cat("push ", name, ' ', transit->url) : cat("pull ", transit->url, ' ', name),
          " settles that"));
}

}  // namespace space

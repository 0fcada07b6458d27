#include <thread>

#include "common/text.h"
#include "front/e2b/build_steps.h"
#include "front/e2b/catalog.h"
#include "front/e2b/errors.h"
#include "front/e2b/routes.h"
#include "sandbox/record.h"

namespace space::api::e2b {
namespace {

Json machine_in(const Json& body) {
  // E2B's defaults.
  Json machine = Json::object(
      {{"cpus", body["cpuCount"].natural_or(2)}, {"memory", cat(body["memoryMB"].natural_or(1024), 'M')}});
  const std::uint64_t free = std::min<std::uint64_t>(body["minFreeDiskMb"].natural_or(0), INT32_MAX);
  return free == 0 ? machine : machine.set("disk", Machine().disk_bytes + free * kMiB);
}

void request_build(Call& call) {
  const Json body = body_of(call, {"name", "alias", "tags", "cpuCount", "memoryMB", "minFreeDiskMb"});
  const Reference reference = Reference::parse(body[body.has("name") ? "name" : "alias"].string());
  std::vector<std::string> tags = body["tags"].strings();
  if (reference.tag || tags.empty()) tags.insert(tags.begin(), reference.tag.value_or("default"));
  const std::string id = random_uuid();
  add_build(to_its_end(call), {id, reference.name, native_tags(reference.name, tags), machine_in(body)});
  const std::vector names{reference.name};
  call.reply(202, Json::object({{"templateID", reference.name},
                                {"buildID", id},
                                {"public", false},
                                {"names", names},
                                {"aliases", names},
                                {"tags", tags}}));
}

// Nothing is kept from one build for the next, so no archive is ever present.
void offer_upload(Call& call) {
  for (const auto& build : builds_named(call, call.operand(0))) {
    const std::shared_ptr<Depot> depot = build->depot();
    if (!depot) continue;
    const bool is_secure = call.visitor().is_encrypted || call.header("x-forwarded-proto") == "https";
    const std::string url =
        cat(is_secure ? "https://" : "http://", call.header("host"), depot->upload_target(call.operand(1)));
    return call.reply(201, Json::object({{"present", false}, {"url", url}}));
  }
  throw Error(Exit::not_found, call.operand(0), "no build of it is waiting");
}

std::shared_ptr<Build> build_in(Call& call) {
  for (const auto& build : builds_named(call, call.operand(0))) {
    if (build->plan().id == call.operand(1)) return build;
  }
  return nullptr;
}

Error unknown_build(const Call& call) {
  return {Exit::not_found, "the build " + call.operand(1),
          "is unknown, or was lost when the server restarted", "build the template again"};
}

void start_build(Call& call) {
  Json recipe = call.json();
  const std::shared_ptr<Build> build = build_in(call);
  if (!build) throw unknown_build(call);
  begin_build(call, *build);
  try {
    check_recipe(recipe);
    std::thread([build, errand = to_its_end(call), recipe = std::move(recipe)] {
      run_build(errand, *build, recipe);
    }).detach();
  } catch (const std::exception& error) {
    build->end(Json::object({{"message", error.what()}}));
    throw;
  }
  call.reply(202, Json::object());
}

void report_status(Call& call) {
  Json status = Json::object({{"status", "ready"}, {"logEntries", Json::array()}});
  if (const std::shared_ptr<Build> build = build_in(call)) {
    status = build->status(call.number("logsOffset", 0, 0, INT32_MAX), call.number("limit", 100, 0, 1000));
  } else if (!Catalog(call).find({call.operand(0), call.operand(1)})) {
    throw unknown_build(call);
  }
  call.reply(
      200,
      status.set("templateID", call.operand(0)).set("buildID", call.operand(1)).set("logs", Json::array()));
}

}  // namespace

Routes build_routes() {
  return {
      {"POST", "/v3/templates", request_build},
      {"GET", "/templates/*/files/*", offer_upload},
      {"POST", "/v2/templates/*/builds/*", start_build},
      {"GET", "/templates/*/builds/*/status", report_status, {"logsOffset", "limit", "level"}},
  };
}

}  // namespace space::api::e2b

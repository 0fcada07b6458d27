// Snapshots, which are templates too, and tags.
#include "common/random.h"
#include "common/text.h"
#include "front/e2b/catalog.h"
#include "front/e2b/errors.h"
#include "front/e2b/paging.h"
#include "front/e2b/routes.h"
#include "front/e2b/sandbox.h"

namespace space::api::e2b {
namespace {

Json describe_snapshot(const Reference& reference) {
  return Json::object({{"snapshotID", reference.text()}, {"names", std::vector{reference.text()}}});
}

void take_snapshot(Call& call) {
  const Json body = body_of(call, {"name", "memory"});
  const Reference reference = Reference::parse(body["name"].string_or("snapshot-" + random_id()));
  const bool has_memory = body["memory"].boolean_or(true);
  const Sandbox sandbox = Sandbox::find(call, without_client(call.operand(0)));
  if (has_memory && sandbox.volume_mounts() != Json::array())
    throw Error(Exit::conflict, sandbox.id(), "has volumes mounted, which a snapshot's memory cannot hold",
                "fork it, or take the snapshot without memory");
  output_of_verb(
      call, "template-commit",
      Json::object({{"name", sandbox.id()}, {"template", reference.native()}, {"running", has_memory}}));
  call.reply(201, describe_snapshot(reference));
}

void list_snapshots(Call& call) {
  const auto sandbox = call.query("sandboxID");
  const auto wanted =
      call.query("name") ? std::optional(Reference::parse(call.required("name"))) : std::nullopt;
  const Catalog catalog(call);
  std::map<std::string, Json> by_cursor;
  for (const Json& entry : catalog.entries()) {
    const Reference reference = Reference::of(entry);
    if (!entry.has("sandbox") || (sandbox && entry["sandbox"] != without_client(*sandbox))) continue;
    if (wanted && (wanted->name != reference.name || (wanted->tag && wanted->tag != reference.tag))) continue;
    by_cursor.emplace(entry["created"].string() + reference.text(), describe_snapshot(reference));
  }
  reply_with_page(call, by_cursor, Order::falling);
}

// A name alone stands for all of its tags and builds.
void remove_template(Call& call) {
  const Reference reference = Reference::parse(call.operand(0));
  const Catalog catalog(call);
  std::vector<std::string> names;
  for (const Json& entry :
       reference.tag ? std::vector<Json>(1, catalog.get(reference)) : catalog.get_all(reference.name))
    names.push_back(entry["name"].string());
  remove_tags(call, names);
}

void find_alias(Call& call) {
  const Reference reference = Reference::parse(call.operand(0));
  const Catalog catalog(call);
  reference.tag ? void(catalog.get(reference)) : void(catalog.get_all(reference.name));
  call.reply(200, Json::object({{"templateID", reference.name}, {"public", false}}));
}

void list_tags(Call& call) {
  const Catalog catalog(call);
  Json tags = Json::array();
  for (const Json& entry : catalog.get_all(Reference::parse(call.operand(0)).name)) {
    const std::string tag = Reference::of(entry).tag.value();
    if (!is_uuid(tag))
      tags.push(Json::object(
          {{"tag", tag}, {"buildID", catalog.build_id(entry)}, {"createdAt", entry["created"]}}));
  }
  call.reply(200, tags);
}

void assign_tags(Call& call) {
  const Json body = body_of(call, {"target", "tags"});
  const Reference target = Reference::parse(body["target"].string());
  const std::vector<std::string> names = native_tags(target.name, body["tags"]);
  const Catalog catalog(call);
  const Json entry = catalog.get(target);
  output_of_verb(call, "template-tag", Json::object({{"source", entry["name"]}, {"templates", names}}));
  call.reply(201, Json::object({{"buildID", catalog.build_id(entry)}, {"tags", body["tags"]}}));
}

void delete_tags(Call& call) {
  const Json body = body_of(call, {"name", "tags"});
  remove_tags(call, native_tags(Reference::parse(body["name"].string()).name, body["tags"]));
}

}  // namespace

Routes template_routes() {
  return {
      {"POST", "/sandboxes/*/snapshots", take_snapshot},
      {"GET", "/snapshots", list_snapshots, {"sandboxID", "name", "limit", "nextToken"}},
      {"GET", "/templates/aliases/*", find_alias},
      {"GET", "/templates/*/tags", list_tags},
      {"POST", "/templates/tags", assign_tags},
      {"DELETE", "/templates/tags", delete_tags},
      {"DELETE", "/templates/*", remove_template},
      {"GET", "/templates/*", [](Call&) { throw not_supported("GET /templates/ID"); }},
  };
}

}  // namespace space::api::e2b

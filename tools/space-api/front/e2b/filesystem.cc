// envd's calls about files, apart from their content.
#include <sys/stat.h>

#include "agent_wire/tree_entry.h"
#include "agent_wire/tree_reader.h"
#include "common/random.h"
#include "common/text.h"
#include "front/e2b/envd.h"
#include "front/e2b/errors.h"
#include "front/e2b/sandbox.h"

namespace space::api::e2b {
namespace {

// A link has the type and the mode of what it leads to.
Json describe(const Message& entry) {
  const auto own_mode = static_cast<mode_t>(entry.number(Field::mode, UINT32_MAX));
  const auto mode = entry.has(Field::real_mode)
                        ? static_cast<mode_t>(entry.number(Field::real_mode, UINT32_MAX))
                        : own_mode;
  std::string permissions(1, S_ISLNK(own_mode) ? 'L' : S_ISDIR(own_mode) ? 'd' : '-');
  for (unsigned bit = 0; bit < 9; ++bit)
    permissions += (own_mode & (S_IRUSR >> bit)) != 0 ? "rwx"[bit % 3] : '-';
  StringMap metadata;
  for (const std::string& attribute : entry.all(Field::attribute)) {
    const std::size_t equals = attribute.find('=');
    if (attribute.starts_with(kMetadataAttribute) && equals != std::string::npos)
      metadata[attribute.substr(kMetadataAttribute.size(), equals - kMetadataAttribute.size())] =
          attribute.substr(equals + 1);
  }
  const std::string path = entry.text(Field::path);
  Json json = Json::object(
      {{"name", path == "/" ? path : path.substr(path.rfind('/') + 1)},
       {"path", path},
       {"type", S_ISDIR(mode) ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE"},
       {"size", cat(entry.number(Field::size, INT64_MAX))},
       {"mode", mode & ACCESSPERMS},
       {"permissions", permissions},
       {"owner", entry.text(Field::user)},
       {"group", entry.text(Field::group)},
       {"modifiedTime", format_time_ms(modified_at(entry) * 1000 + time_in(entry).tv_nsec / 1'000'000)}});
  if (!metadata.empty()) json.set("metadata", metadata);
  if (S_ISLNK(own_mode))
    json.set("symlinkTarget", entry.text(entry.has(Field::real_path) ? Field::real_path : Field::target));
  return json;
}

Json with_entry(const Client& client, const std::string& path) {
  return Json::object({{"entry", describe(entries_of(client, path, 0, Details::yes).front())}});
}

std::string path_in(const Rpc& rpc, const Json& request) {
  const std::string path = request["path"].string_or("");
  return rpc.account().resolve(path.empty() ? rpc.client.record().command.workdir : path);
}

Json list(const Rpc& rpc, const Json& request) {
  const std::uint64_t depth = std::clamp<std::uint64_t>(request["depth"].natural_or(1), 1, kMaxTreeDepth);
  const std::vector<Message> entries = entries_of(rpc.client, path_in(rpc, request), depth, Details::yes);
  Json listed = Json::array();
  for (const Message& entry : std::span(entries).subspan(1)) listed.push(describe(entry));
  return Json::object({{"entries", listed}});
}

Json make_directory(const Rpc& rpc, const Json& request) {
  const Account account = rpc.account();
  const std::string path = account.resolve(request["path"].string_or(""));
  try {
    ask_agent(rpc.client,
              Message(Type::make_directory).add(Field::path, path).add(Field::user, account.name));
  } catch (const Error& error) {
    if (error.cause().ends_with("exists already")) throw RpcError(409, "already_exists", error);
    throw;
  }
  return with_entry(rpc.client, path);
}

Json move(const Rpc& rpc, const Json& request) {
  const Account account = rpc.account();
  const std::string target = account.resolve(request["destination"].string());
  ask_agent(rpc.client, Message(Type::move)
                            .add(Field::path, account.resolve(request["source"].string()))
                            .add(Field::target, target)
                            .add(Field::user, account.name));
  return with_entry(rpc.client, target);
}

// An empty path would be the home directory.
Json remove(const Rpc& rpc, const Json& request) {
  if (request["path"].string_or("").empty()) request["path"].reject("is required");
  ask_agent(rpc.client, Message(Type::remove).add(Field::path, path_in(rpc, request)));
  return Json::object();
}

Message watch_request(Type type, const Rpc& rpc, const Json& request) {
  refuse_other_members(request, {"path", "recursive", "includeEntry", "allowNetworkMounts"});
  return Message(type)
      .add(Field::path, path_in(rpc, request))
      .add(Field::descendants, request["recursive"].boolean_or(false))
      .add(Field::details, request["includeEntry"].boolean_or(false));
}

Json event_of(const Message& changed) {
  constexpr std::array kTypes{"", "CREATE", "WRITE", "REMOVE", "RENAME", "CHMOD"};
  const std::uint64_t change = changed.number(Field::change, kTypes.size() - 1);
  if (static_cast<Change>(change) == Change::missed)
    throw Error(Exit::failed, {}, "there were more changes than could be kept");
  Json event =
      Json::object({{"name", changed.text(Field::name)}, {"type", cat("EVENT_TYPE_", kTypes.at(change))}});
  return changed.has(Field::mode) ? event.set("entry", describe(changed)) : event;
}

void watch(const Rpc& rpc, const Json& request, MessageReader& /*more*/, MessageWriter& answer) {
  follow_changes(rpc.call, rpc.client, watch_request(Type::watch, rpc, request), [&](const Message& message) {
    if (!rpc.call.has_begun()) answer.write(Json::object({{"start", Json::object()}}));
    if (message.type() == Type::changed) answer.write(Json::object({{"filesystem", event_of(message)}}));
    answer.keep_alive(Json::object({{"keepalive", Json::object()}}));
  });
}

Json create_watcher(const Rpc& rpc, const Json& request) {
  const std::string id = random_id();
  ask_agent(rpc.client, watch_request(Type::keep_watch, rpc, request).add(Field::token, id));
  return Json::object({{"watcherId", id}});
}

Message about_watcher(Type type, const Json& request) {
  const std::string id = request["watcherId"].string_or("");
  if (!is_id(id)) throw Error(Exit::not_found, "watcherId", "no such watch");
  return Message(type).add(Field::token, id);
}

Json collect_events(const Rpc& rpc, const Json& request) {
  Json events = Json::array();
  for (const Message& changed :
       ask_for_list(rpc.client, about_watcher(Type::changes, request), Type::changed))
    events.push(event_of(changed));
  return Json::object({{"events", events}});
}

Json remove_watcher(const Rpc& rpc, const Json& request) {
  ask_agent(rpc.client, about_watcher(Type::end_watch, request));
  return Json::object();
}

}  // namespace

Methods filesystem_methods() {
  const std::string service = "/filesystem.Filesystem/";
  return {.unary = {{service + "Stat",
                     [](const Rpc& rpc, const Json& request) {
                       return with_entry(rpc.client, path_in(rpc, request));
                     }},
                    {service + "ListDir", list},
                    {service + "MakeDir", make_directory},
                    {service + "Move", move},
                    {service + "Remove", remove},
                    {service + "CreateWatcher", create_watcher},
                    {service + "GetWatcherEvents", collect_events},
                    {service + "RemoveWatcher", remove_watcher}},
          .streams = {{service + "WatchDir", watch}}};
}

}  // namespace space::api::e2b

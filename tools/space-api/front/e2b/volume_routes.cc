#include <sys/stat.h>

#include <cstring>

#include "common/file.h"
#include "common/text.h"
#include "front/e2b/account.h"
#include "front/e2b/errors.h"
#include "front/e2b/routes.h"
#include "front/e2b/volumes.h"
#include "front/guest_files.h"

namespace space::api::e2b {
namespace {

// The uid and gid of `user` in the template `base`.
constexpr std::uint64_t kUsualOwner = 1000;

Json describe(const Volume& volume) { return Json::object({{"volumeID", volume.id}, {"name", volume.name}}); }

void reply_with_volume(Call& call, std::uint16_t status, const Volume& volume) {
  volume.make_ready(call);
  call.reply(status, describe(volume).set("token", pass_for(call, volume.id)));
}

Volume volume_in(Call& call) { return Volume::find(call, &Volume::id, call.operand(0)); }

void list_volumes(Call& call) {
  Json volumes = Json::array();
  for (const Volume& volume : Volume::all(call)) volumes.push(describe(volume));
  call.reply(200, volumes);
}

Json describe_entry(const Message& entry) {
  const auto mode = static_cast<mode_t>(entry.number(Field::mode, UINT32_MAX));
  const std::string path =
      plain_path(cat('/', entry.text(Field::path).erase(0, std::strlen(kVolumeDirectory))));
  const auto time = [&](Field field) {
    return format_time(static_cast<std::int64_t>(std::min<std::uint64_t>(entry.number(field), kLatestTime)));
  };
  const std::string type = type_of(mode);
  Json json = Json::object({{"name", path.substr(path.rfind('/') + 1)},
                            {"type", type == "other" ? "unknown" : type},
                            {"path", path},
                            {"size", entry.number(Field::size, INT64_MAX)},
                            {"mode", mode & ALLPERMS},
                            {"uid", entry.number(Field::uid, UINT32_MAX)},
                            {"gid", entry.number(Field::gid, UINT32_MAX)},
                            {"atime", time(Field::accessed)},
                            {"mtime", format_time(modified_at(entry))},
                            {"ctime", time(Field::status_changed)}});
  return S_ISLNK(mode) ? json.set("target", entry.text(Field::target)) : json;
}

// A request about one path of a volume, with the volume's token.
struct Place {
  Call& call;
  const Client& client;
  std::string path;  // in the keeper

  void reply(std::uint16_t status) const {
    call.reply(status, describe_entry(entries_of(client, path, 0, Details::yes).front()));
  }

  bool exists() const {
    try {
      return !entries_of(client, path, 0).empty();
    } catch (const Error& error) {
      if (error.code() != Exit::not_found) throw;
      return false;
    }
  }

  // `force` makes what is missing above the path, and takes what is there already.
  void make(Type type, std::uint64_t usual_mode) const {
    const auto id = [&](const char* key) { return call.number(key, kUsualOwner, 0, UINT32_MAX - 1); };
    const Message request =
        Message(type).add(Field::path, path).add(Field::user, cat(id("uid"), ':', id("gid")));
    const Message access = Message(Type::set_access)
                               .add(Field::path, path)
                               .add(Field::mode, call.number("mode", usual_mode, 0, ALLPERMS));
    const bool is_there = exists();
    if (!call.flag("force")) {
      if (is_there) throw Error(Exit::conflict, call.required("path"), "exists already", "use force");
      entries_of(client, parent_of(path), 0);
    }
    if (type == Type::write) {
      write_file(client, request, [&] { return call.read_piece(); });
    } else {
      is_there ? void(entries_of(client, path, 1)) : void(ask_agent(client, request));
    }
    if (!is_there || call.query("mode")) ask_agent(client, access);
    reply(201);
  }
};

void list_directory(const Place& place) {
  const std::vector<Message> entries =
      entries_of(place.client, place.path, place.call.number("depth", 1, 1, 64), Details::yes);
  Json listed = Json::array();
  for (const Message& entry : std::span(entries).subspan(1)) listed.push(describe_entry(entry));
  place.call.reply(200, listed);
}

void read_file(const Place& place) {
  reply_with_file(place.call, place.client, place.path,
                  Error(Exit::usage, place.call.required("path"), "is a directory"));
}

void change_access(const Place& place) {
  const Json body = body_of(place.call, {"uid", "gid", "mode"});
  Message request = Message(Type::set_access).add(Field::path, place.path);
  for (const auto& [key, field, most] : {std::tuple("uid", Field::uid, UINT32_MAX - 1),
                                         {"gid", Field::gid, UINT32_MAX - 1},
                                         {"mode", Field::mode, ALLPERMS}}) {
    if (body.has(key)) request.add(field, parse_count(body[key].text(), key, 0, most));
  }
  ask_agent(place.client, request);
  place.reply(200);
}

void remove_path(const Place& place) {
  if (place.path == kVolumeDirectory) throw Error(Exit::usage, "/", "cannot be removed");
  entries_of(place.client, place.path, 0);
  ask_agent(place.client, Message(Type::remove).add(Field::path, place.path));
}

Route content(const char* method, const char* kind, const std::function<void(const Place&)>& work,
              std::vector<std::string> keys = {}) {
  keys.emplace_back("path");
  return {method, cat("/volumecontent/*/", kind),
          [=](Call& call) {
            const std::string path = plain_path(kVolumeDirectory + plain_path('/' + call.required("path")));
            work({call, client_of(call, call.operand(0), Wakes::yes), path});
          },
          std::move(keys)};
}

}  // namespace

Routes volume_routes() {
  const std::vector<std::string> of_new{"uid", "gid", "mode", "force"};
  return {
      {"POST", "/volumes",
       [](Call& call) {
         reply_with_volume(call, 201, Volume::create(call, body_of(call, {"name"})["name"].string()));
       }},
      {"GET", "/volumes", list_volumes},
      {"GET", "/volumes/*", [](Call& call) { reply_with_volume(call, 200, volume_in(call)); }},
      {"DELETE", "/volumes/*", [](Call& call) { output_of_verb(call, "rm", naming(volume_in(call).id)); }},
      content("GET", "path", [](const Place& place) { place.reply(200); }),
      content("PATCH", "path", change_access),
      content("DELETE", "path", remove_path),
      content("GET", "dir", list_directory, {"depth"}),
      content(
          "POST", "dir", [](const Place& place) { place.make(Type::make_directory, 0777); }, of_new),
      content("GET", "file", read_file),
      content(
          "PUT", "file", [](const Place& place) { place.make(Type::write, 0666); }, of_new),
  };
}

}  // namespace space::api::e2b

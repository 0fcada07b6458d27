// Files of the guest.
#include <sys/stat.h>

#include <charconv>

#include "client/outcome.h"
#include "common/text.h"
#include "front/guest.h"
#include "front/guest_files.h"
#include "front/routes.h"
#include "front/task.h"

namespace space::api {
namespace {

using FileWork = std::function<void(const Client& client, const std::string& path)>;

void at_path(Call& call, const FileWork& work) {
  const std::string path = call.required("path");
  in_guest(call, Wakes::yes, [&](const Client& client) {
    const std::string whole = client.guest_path(path);
    if (whole.size() >= kMaxText) throw Error(Exit::usage, "path", "is too long");
    work(client, whole);
  });
}

Json entry_in(const Message& message) {
  const auto mode = static_cast<mode_t>(message.number(Field::mode, UINT32_MAX));
  std::string octal;
  for (const unsigned shift : {9U, 6U, 3U, 0U}) octal += cat((mode >> shift) & 7U);
  Json entry = Json::object({{"path", message.text(Field::path)},
                             {"type", type_of(mode)},
                             {"size", message.number(Field::size)},
                             {"mode", octal},
                             {"uid", message.number(Field::uid)},
                             {"gid", message.number(Field::gid)},
                             {"modified", format_time(modified_at(message))}});
  return S_ISLNK(mode) ? entry.set("target", message.text(Field::target)) : entry;
}

void stat_file(Call& call) {
  at_path(call, [&](const Client& client, const std::string& path) {
    call.reply(200, entry_in(entries_of(client, path, 0).front()));
  });
}

void list(Call& call) {
  const std::uint64_t depth = call.number("depth", 1, 1, 64);
  at_path(call, [&](const Client& client, const std::string& path) {
    const std::vector<Message> entries = entries_of(client, path, depth);
    Json listed = Json::array();
    for (const Message& entry : std::span(entries).subspan(1)) listed.push(entry_in(entry));
    call.reply(200, Json::object({{"entries", listed}}));
  });
}

void read_content(Call& call) {
  at_path(call, [&](const Client& client, const std::string& path) {
    reply_with_file(call, client, path,
                    Error(Exit::conflict, path, "is a directory", "files/tree gives an archive of one"));
  });
}

std::uint64_t mode_in(const Call& call) {
  const std::string text = call.query("mode").value_or("644");
  std::uint64_t mode = 0;
  if (text.empty() || text.size() > 4 ||
      std::from_chars(text.data(), text.data() + text.size(), mode, 8).ptr != text.data() + text.size())
    throw Error(Exit::usage, "mode", "expected octal digits, such as 644");
  return mode;
}

std::string user_in(const Call& call, const Client& client) {
  const std::string user = call.query("user").value_or("");
  if (user.size() > kMaxText) throw Error(Exit::usage, "user", "is too long");
  return user.empty() ? client.record().command.user : user;
}

void write_content(Call& call) {
  const std::uint64_t mode = mode_in(call);
  at_path(call, [&](const Client& client, const std::string& path) {
    replace_file(call, client, path, user_in(call, client), mode);
  });
}

void watch(Call& call) {
  constexpr std::array kChanges{"missed", "created", "written", "removed", "renamed", "attributes"};
  const bool is_recursive = call.flag("recursive");
  at_path(call, [&](const Client& client, const std::string& path) {
    const Message request = Message(Type::watch).add(Field::path, path).add(Field::descendants, is_recursive);
    follow_changes(call, client, request, [&](const Message& message) {
      if (message.type() == Type::done)
        call.write_line(Json::object({{"change", call.has_begun() ? "missed" : "watching"}, {"path", path}}));
      if (message.type() != Type::changed) return;
      const std::uint64_t change = message.number(Field::change, kChanges.size() - 1);
      call.write_line(Json::object({{"change", kChanges.at(change)}, {"path", message.text(Field::path)}}));
    });
  });
}

// An archive is the business of the guest's own tar, and never parsed on the host.
void run_tar(Call& call, const Client& client, const std::string& path, const char* script, int input) {
  const SessionRequest request{.command = {.argv = {"sh", "-c", script, "sh", path},
                                           .workdir = "/",
                                           .user = user_in(call, client),
                                           .takes_input = input >= 0}};
  std::string said;
  const auto take = [&](Stream stream, std::uint64_t, std::string_view bytes) {
    if (stream == kStderr) return void(said += bytes.substr(0, kKiB - said.size()));
    if (input >= 0) return;
    if (!call.has_begun()) call.begin("application/x-tar");
    call.write(bytes);
  };
  Session session(client, request, {.input = input, .take = take});
  const Outcome outcome = run_session(call, session).value();
  if (exit_code_of(outcome) != 0)
    throw Error(Exit::conflict, path,
                "tar failed in the guest: " + (said.empty() ? explain(outcome) : std::string(trim(said))));
}

void read_tree(Call& call) {
  at_path(call, [&](const Client& client, const std::string& path) {
    entries_of(client, path, 0);
    run_tar(call, client, path, R"(cd -- "$1" && exec tar -cf - .)", -1);
  });
}

void write_tree(Call& call) {
  at_path(call, [&](const Client& client, const std::string& path) {
    const Upload archive(call);
    run_tar(call, client, path, R"(mkdir -p -- "$1" && cd -- "$1" && tar -xof - && exec cat >/dev/null)",
            archive.source());
    if (archive.is_broken()) throw Error(Exit::usage, "the body", "was cut short");
  });
}

}  // namespace

Routes file_routes() {
  const std::string files = "/v1/sandboxes/*/files/";
  return {
      {"GET", files + "content", read_content, {"path"}},
      {"PUT", files + "content", write_content, {"path", "mode", "user"}},
      {"GET", files + "stat", stat_file, {"path"}},
      {"GET", files + "list", list, {"path", "depth"}},
      {"GET", files + "watch", watch, {"path", "recursive"}},
      {"GET", files + "tree", read_tree, {"path", "user"}},
      {"PUT", files + "tree", write_tree, {"path", "user"}},
  };
}

}  // namespace space::api

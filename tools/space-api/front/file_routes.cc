// Files of the guest. Every path here is the guest's, and the front has no file system to mistake it for.
#include <sys/stat.h>

#include <charconv>

#include "agent_wire/tree_entry.h"
#include "client/outcome.h"
#include "client/stream_writer.h"
#include "common/text.h"
#include "front/guest.h"
#include "front/routes.h"
#include "front/task.h"

namespace space::api {
namespace {

constexpr std::size_t kLongestListing = 16 * kMiB;

using FileWork = std::function<void(const Client& client, const std::string& path)>;

void at_path(Call& call, const FileWork& work) {
  const std::string path = call.required("path");
  in_guest(call, Wakes::yes, [&](const Client& client) {
    const std::string whole = client.guest_path(path);
    if (whole.size() >= kMaxText) throw Error(Exit::usage, "path", "is too long");
    work(client, whole);
  });
}

void converse(const Client& client, const std::function<void(Connection&)>& conversation) {
  Connection connection(client, Connection::Probe::silence);
  connection.converse([&] { conversation(connection); });
}

Json entry_in(const Message& message) {
  const auto mode = static_cast<mode_t>(message.number(Field::mode, UINT32_MAX));
  std::string octal;
  for (const unsigned shift : {9U, 6U, 3U, 0U}) octal += cat((mode >> shift) & 7U);
  Json entry = Json::object(
      {{"path", message.text(Field::path)},
       {"type", S_ISREG(mode)   ? "file"
                : S_ISDIR(mode) ? "directory"
                : S_ISLNK(mode) ? "symlink"
                                : "other"},
       {"size", message.number(Field::size)},
       {"mode", octal},
       {"uid", message.number(Field::uid)},
       {"gid", message.number(Field::gid)},
       {"modified", format_time(std::clamp<std::int64_t>(time_in(message).tv_sec, 0, kLatestTime))}});
  return S_ISLNK(mode) ? entry.set("target", message.text(Field::target)) : entry;
}

// The path itself comes first.
std::vector<Json> entries_of(const Client& client, const std::string& path, std::uint64_t depth) {
  std::vector<Json> entries;
  converse(client, [&](Connection& connection) {
    entries.clear();
    connection.send(Message(Type::entries).add(Field::path, path).add(Field::depth, depth));
    std::size_t size = 0;
    for (Message message = connection.receive(); entries.empty() || message.type() != Type::done;
         message = connection.receive()) {
      size += message.encoded().size() + kKiB / 2;
      if (size > kLongestListing)
        throw Error(Exit::conflict, path, "has too many entries to list", "ask for less depth, or run find");
      entries.push_back(entry_in(message.expect(Type::entry)));
    }
  });
  return entries;
}

void stat_file(Call& call) {
  at_path(call, [&](const Client& client, const std::string& path) {
    call.reply(200, entries_of(client, path, 0).front());
  });
}

void list(Call& call) {
  const std::uint64_t depth = call.number("depth", 1, 1, 64);
  at_path(call, [&](const Client& client, const std::string& path) {
    const std::vector<Json> entries = entries_of(client, path, depth);
    call.reply(200, Json::object({{"entries", Json::array_of(std::span(entries).subspan(1))}}));
  });
}

void read_content(Call& call) {
  at_path(call, [&](const Client& client, const std::string& path) {
    std::uint64_t delivered = 0;
    converse(client, [&](Connection& connection) {
      std::uint64_t position = 0;
      StreamWriter writer([&](std::string_view bytes) { call.write(bytes); }, UINT64_MAX, position,
                          delivered);
      connection.send(Message(Type::get).add(Field::path, path));
      const Message first = connection.receive();
      if (first.type() == Type::directory)
        throw Error(Exit::conflict, path, "is a directory", "files/tree gives an archive of one");
      writer.accept(first);
      if (!call.has_begun()) call.begin(kBytes);
      while (!writer.finished()) writer.accept(connection.receive());
    });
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

// The file appears only when all of it has come.
void write_content(Call& call) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  Message header(Type::file);
  add_time(header.add(Field::mode, mode_in(call)), now);
  at_path(call, [&](const Client& client, const std::string& path) {
    std::uint64_t size = 0;
    converse(client, [&](Connection& connection) {
      if (size > 0)
        throw Error(Exit::conflict, path, "the upload was cut, as by a snapshot", "send it again");
      const auto send = [&](const Message& message) {
        if (const auto answer = connection.send_all(message)) answer->unexpected();
      };
      connection.send(Message(Type::put).add(Field::path, path).add(Field::user, user_in(call, client)));
      connection.receive().expect(Type::done);
      send(header);
      for (std::string_view piece; !(piece = call.read_piece()).empty();) {
        for (std::string_view part; !(part = piece.substr(0, kMaxData)).empty();
             piece.remove_prefix(part.size()))
          send(Message(Type::file_data)
                   .add(Field::offset, std::exchange(size, size + part.size()))
                   .add(Field::data, part));
      }
      connection.send(Message(Type::file_end).add(Field::size, size));
      connection.receive().expect(Type::done);
    });
  });
}

void watch(Call& call) {
  constexpr std::array kChanges{"missed", "created", "written", "removed", "renamed", "attributes"};
  const bool is_recursive = call.flag("recursive");
  at_path(call, [&](const Client& client, const std::string& path) {
    converse(client, [&](Connection& connection) {
      connection.send(Message(Type::watch).add(Field::path, path).add(Field::descendants, is_recursive));
      connection.receive().expect(Type::done);
      call.write_line(Json::object({{"change", call.has_begun() ? "missed" : "watching"}, {"path", path}}));
      while (!wait_for(call.http().fd(), POLLRDHUP, 0s)) {
        const Message message = connection.receive();
        if (message.type() == Type::notice) continue;
        const std::uint64_t change = message.expect(Type::changed).number(Field::change, kChanges.size() - 1);
        call.write_line(Json::object({{"change", kChanges.at(change)}, {"path", message.text(Field::path)}}));
      }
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

#include "front/guest_files.h"

#include <sys/stat.h>

#include "agent_wire/tree_entry.h"
#include "client/connection.h"
#include "client/stream_writer.h"

namespace space::api {
namespace {

constexpr std::size_t kLongestList = 16 * kMiB;

void send_file(const Client& client, const Message& request, const Source& source,
               const std::optional<Message>& header) {
  std::uint64_t size = 0;
  converse(client, [&](Connection& connection) {
    if (size > 0)
      throw Error(Exit::conflict, request.text(Field::path), "the upload was cut, as by a snapshot",
                  "send it again");
    const auto send = [&](const Message& message) {
      if (const auto answer = connection.send_all(message)) answer->unexpected();
    };
    connection.send(request);
    connection.receive().expect(Type::done);
    if (header) send(*header);
    for (std::string_view piece; !(piece = source()).empty();) {
      for (std::string_view part; !(part = piece.substr(0, kMaxData)).empty();
           piece.remove_prefix(part.size()))
        send(Message(Type::file_data)
                 .add(Field::offset, std::exchange(size, size + part.size()))
                 .add(Field::data, part));
    }
    connection.send(Message(Type::file_end).add(Field::size, size));
    connection.receive().expect(Type::done);
  });
}

}  // namespace

std::vector<Message> ask_for_list(const Client& client, const Message& request, Type item) {
  std::vector<Message> items;
  converse(client, [&](Connection& connection) {
    items.clear();
    connection.send(request);
    std::size_t size = 0;
    for (Message message = connection.receive(); message.type() != Type::done;
         message = connection.receive()) {
      size += message.encoded().size() + kKiB / 2;
      if (size > kLongestList)
        throw Error(Exit::conflict, request.text(Field::path), "has too many entries to list",
                    "ask for less depth, or run find");
      items.push_back(message.expect(item));
    }
  });
  return items;
}

std::vector<Message> entries_of(const Client& client, const std::string& path, std::uint64_t depth,
                                Details details) {
  Message request(Type::entries);
  request.add(Field::path, path).add(Field::depth, depth).add(Field::details, details == Details::yes);
  std::vector<Message> entries = ask_for_list(client, request, Type::entry);
  if (entries.empty()) throw Error(Exit::not_found, path, "no such file or directory");
  return entries;
}

std::int64_t modified_at(const Message& entry) {
  return std::clamp<std::int64_t>(time_in(entry).tv_sec, 0, kLatestTime);
}

const char* type_of(mode_t mode) {
  if (S_ISREG(mode)) return "file";
  if (S_ISDIR(mode)) return "directory";
  return S_ISLNK(mode) ? "symlink" : "other";
}

void fetch_file(const Client& client, const std::string& path, const Error& if_directory, const Sink& sink) {
  std::uint64_t delivered = 0;
  converse(client, [&](Connection& connection) {
    std::uint64_t position = 0;
    StreamWriter writer(sink, UINT64_MAX, position, delivered);
    connection.send(Message(Type::get).add(Field::path, path));
    const Message first = connection.receive();
    if (first.type() == Type::directory) throw Error(if_directory);
    writer.accept(first);
    sink({});
    while (!writer.finished()) writer.accept(connection.receive());
  });
}

void reply_with_file(Call& call, const Client& client, const std::string& path, const Error& if_directory) {
  fetch_file(client, path, if_directory, [&](std::string_view bytes) {
    if (!call.has_begun()) call.begin(kBytes);
    if (!bytes.empty()) call.write(bytes);
  });
}

void write_file(const Client& client, const Message& request, const Source& source) {
  send_file(client, request, source, {});
}

void replace_file(Call& call, const Client& client, const std::string& path, const std::string& user,
                  std::uint64_t mode) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  Message header(Type::file);
  send_file(
      client, Message(Type::put).add(Field::path, path).add(Field::user, user),
      [&] { return call.read_piece(); }, add_time(header.add(Field::mode, mode), now));
}

void follow_changes(const Call& call, const Client& client, const Message& request,
                    const std::function<void(const Message&)>& tell) {
  converse(client, [&](Connection& connection) {
    connection.send(request);
    tell(connection.receive().expect(Type::done));
    while (!wait_for(call.http().fd(), POLLRDHUP, 0s)) {
      const Message message = connection.receive();
      tell(message.type() == Type::notice ? message : message.expect(Type::changed));
    }
  });
}

}  // namespace space::api

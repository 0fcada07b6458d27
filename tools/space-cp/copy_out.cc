#include <fnmatch.h>
#include <unistd.h>

#include "client/connection.h"
#include "client/stream_writer.h"
#include "common/report.h"
#include "common/text.h"
#include "space-cp/copy.h"

namespace space {
namespace {

constexpr std::string_view kPatternCharacters = "*?[";

std::string escaped(std::string_view path) {
  std::string pattern;
  for (const char each : path) {
    if (each == '\\' || kPatternCharacters.find(each) != std::string_view::npos) pattern += '\\';
    pattern += each;
  }
  return pattern;
}

// The guest does the matching, but must not get to choose a name such as .bashrc by it.
void check_match(const std::string& pattern, const std::string& path) {
  const std::string wanted = name_of_copy(pattern);
  const std::string name = name_of_copy(path);
  if (name.empty() != wanted.empty() || name.size() > NAME_MAX ||
      fnmatch(wanted.c_str(), name.c_str(), FNM_PERIOD) != 0)
    throw Violation(cat("'", path, "' does not match the pattern"));
}

class Fetcher {
 public:
  Fetcher(const Client& client, const Copy& copy) : client_(client), copy_(copy) {}

  // Throws Exit::not_found if nothing has that name, or matches it as a pattern.
  void fetch(const std::string& source) {
    settled_.reset();
    try {
      converse([&](Connection& connection) { get(connection, source); });
    } catch (const Error& error) {
      if (error.code() != Exit::not_found || source.find_first_of(kPatternCharacters) == std::string::npos)
        throw;
      converse([&](Connection& connection) { get_matches(connection, source); });
    }
  }

 private:
  void converse(const std::function<void(Connection&)>& conversation) {
    const std::set<std::string> names_before = names_;
    const std::uint64_t written_before = written_;
    Connection connection(client_, Connection::Probe::silence);
    connection.converse([&] {
      names_ = names_before;
      written_ = written_before;
      meter_.emplace();
      conversation(connection);
      meter_.reset();
    });
  }

  void get(Connection& connection, const std::string& source) {
    connection.send(Message(Type::get).add(Field::path, client_.guest_path(source)));
    receive_tree(connection, source, copy_.sources.size() == 1);
  }

  void get_matches(Connection& connection, const std::string& source) {
    const std::string pattern = source.starts_with('/') ? source : escaped(client_.guest_path("")) + source;
    connection.send(Message(Type::get_matches).add(Field::pattern, pattern));
    Message message = connection.receive();
    if (message.type() == Type::done)
      throw Error(Exit::not_found, source, "no such file or directory, and no match");
    for (; message.type() != Type::done; message = connection.receive()) {
      const std::string path = message.expect(Type::match).text(Field::path);
      check_match(pattern, path);
      receive_tree(connection, path, false);
    }
  }

  void receive_tree(Connection& connection, const std::string& source, bool is_alone) {
    const Message first = connection.receive();
    const bool is_directory = first.type() == Type::directory;
    if (!is_directory) first.expect(Type::file);
    const auto fill = [&](auto& writer) {
      for (Message message = first;; message = connection.receive()) {
        writer.accept(message);
        if (!copy_.stream) note(message, *meter_);
        if (writer.finished()) return;
      }
    };
    if (copy_.stream) {
      if (is_directory)
        throw Error(Exit::usage, source, cat("a directory cannot be written to ", copy_.destination));
      const auto write = [fd = copy_.stream.get()](std::string_view bytes) {
        isatty(fd) != 0 ? write_all(fd, printable(bytes, Newlines::keep)) : write_all(fd, bytes);
      };
      StreamWriter writer(write, copy_.rules.limit, written_, streamed_);
      return fill(writer);
    }
    claim_name(source, names_);
    WriteRules rules = copy_.rules;
    rules.written_before = written_;
    TreeWriter writer(is_alone ? settle(source, is_directory) : inside(source), rules);
    fill(writer);
    written_ = writer.written();
  }

  std::string settle(const std::string& source, bool is_directory) {
    if (settled_) return *settled_;
    settled_ = prepare_destination(copy_.destination, name_of_copy(source), is_directory, copy_.rules.owner);
    if (copy_.for_run && is_directory) warn_if_nested(source, copy_.destination, *settled_, "--sync-out");
    return *settled_;
  }

  std::string inside(const std::string& source) const {
    const std::string directory = copy_.destination + (copy_.destination.ends_with('/') ? "" : "/");
    return prepare_destination(directory, name_of_copy(source), false, copy_.rules.owner);
  }

  const Client& client_;
  const Copy& copy_;
  std::optional<ProgressMeter> meter_;
  std::optional<std::string> settled_;
  std::set<std::string> names_;
  std::uint64_t written_ = 0;   // goes back when a conversation starts again
  std::uint64_t streamed_ = 0;  // does not
};

}  // namespace

Exit copy_out(const Client& client, const Copy& copy) {
  Exit code = Exit::ok;
  Fetcher fetcher(client, copy);
  for (const std::string& source : copy.sources) {
    try {
      fetcher.fetch(source);
    } catch (const Error& error) {
      if (error.code() != Exit::not_found) throw;
      report(client.blame(error).what());
      code = error.code();
    }
  }
  return code;
}

}  // namespace space

#include "client/processes.h"

#include "client/connection.h"
#include "client/outcome.h"
#include "common/random.h"

namespace space {
namespace {

// Far more than an honest agent lists.
constexpr std::size_t kLongestList = 32 * kMiB;
constexpr std::array kStates{"running", "blocked", "lingering", "ended"};

ProcessEntry entry_in(const Message& message) {
  return {.id = message.number(Field::process),
          .pid = message.number(Field::pid),
          .state = static_cast<ProcessState>(message.number(Field::state, kStates.size() - 1)),
          .started = static_cast<std::int64_t>(message.number(Field::seconds, kLatestTime)),
          .detached = message.flag(Field::detached),
          .terminal = message.flag(Field::terminal),
          .collected = message.flag(Field::collected),
          .output = offsets_in(message),
          .argv = message.all(Field::argument),
          .outcome = message.has(Field::ending) ? std::optional(outcome_in(message)) : std::nullopt,
          .note = message.text(Field::note, kMaxNote)};
}

}  // namespace

const char* ProcessEntry::state_name() const { return kStates.at(static_cast<std::size_t>(state)); }

Json ProcessEntry::to_json(const Record& record) const {
  Json object = Json::object({{"v", 1},
                              {"sandbox", record.title()},
                              {"id", id},
                              {"pid", pid},
                              {"state", state_name()},
                              {"started", format_time(started)},
                              {"detached", detached},
                              {"terminal", terminal},
                              {"stdout_bytes", output[kStdout]},
                              {"stderr_bytes", output[kStderr]},
                              {"command", argv}});
  return outcome ? add_outcome(object, *outcome) : object;
}

std::vector<ProcessEntry> list_processes(const Client& client) {
  std::vector<ProcessEntry> entries;
  Connection connection(client, Connection::Probe::silence);
  connection.converse([&] {
    entries.clear();
    connection.send(Message(Type::list));
    std::size_t size = 0;
    for (Message message = connection.receive(); message.type() != Type::done;
         message = connection.receive()) {
      size += sizeof(ProcessEntry) + message.encoded().size();
      if (size > kLongestList) throw Violation("the list of processes has no end");
      entries.push_back(entry_in(message.expect(Type::process)));
    }
  });
  return entries;
}

void signal_process(const Client& client, std::uint64_t process, int signal, bool descendants) {
  // The token makes it one signal, however often the request has to be repeated.
  Message request(Type::signal);
  request.add(Field::process, process)
      .add(Field::signal, signal)
      .add(Field::descendants, descendants)
      .add(Field::token, random_id());
  ask_agent(client, request);
}

}  // namespace space

#include "agent/worker.h"

#include <poll.h>
#include <unistd.h>

#include "agent/drives.h"
#include "agent/edits.h"
#include "agent/furnish.h"
#include "agent/listeners.h"
#include "agent/matches.h"
#include "agent/network.h"
#include "agent/survey.h"
#include "agent/usage.h"
#include "agent/watcher.h"
#include "agent_wire/relay.h"
#include "agent_wire/tree_reader.h"
#include "agent_wire/tree_sync.h"
#include "agent_wire/tree_writer.h"
#include "common/error.h"

namespace space::agent {
namespace {

// The host has the deadlines, and a worker whose connection a snapshot has cut is killed by the agent.
void send(Channel& channel, const Message& message) { channel.send(message, Deadline::never()); }

// Small messages go many to a packet. The last of them leave before a receive, or in wait_for_close.
void send_soon(Channel& channel, const Message& message) {
  constexpr std::size_t kBatchBytes = 32U << 10U;
  if (channel.unsent() + message.encoded().size() < kBatchBytes) return channel.queue(message);
  send(channel, message);
}

class Host : public SyncPeer {
 public:
  explicit Host(Channel& channel) : channel_(channel) {}

  void send(const Message& message) override { send_soon(channel_, message); }

  Message receive() override {
    while (channel_.unsent() > 0) {
      wait_for(channel_.fd(), POLLOUT, Deadline::never());
      channel_.flush();
    }
    return channel_.receive(Deadline::never());
  }

  void warn(const std::string& text) override {
    agent::send(channel_, Message(Type::notice).add(Field::text, text.substr(0, kMaxText)));
  }

  void keep_alive() override {
    if (++calls_ % kCallsForEachLook != 0 || !quiet_until_.passed()) return;
    agent::send(channel_, Message(Type::notice));
    quiet_until_ = kLongestSilence;
  }

 private:
  static constexpr auto kLongestSilence = 500ms;
  static constexpr unsigned kCallsForEachLook = 16;  // at the clock, which is slow under emulation

  Channel& channel_;
  Deadline quiet_until_ = kLongestSilence;
  unsigned calls_ = 0;
};

void send_tree(Channel& channel, const std::string& path) {
  read_tree(path, [&](const Message& message) { send_soon(channel, message); });
}

void get_matches(Channel& channel, const Message& request) {
  for (const std::string& path : find_matches(request.text(Field::pattern))) {
    send_soon(channel, Message(Type::match).add(Field::path, path));
    send_tree(channel, path);
  }
  send(channel, Message(Type::done));
}

void entries(Channel& channel, const Message& request) {
  send_entries(request, [&](const Message& message) { send_soon(channel, message); });
  send(channel, Message(Type::done));
}

void put(Channel& channel, const Message& request) {
  const Owner owner = owner_in(request);
  std::string path = request.text(Field::path);
  if (!request.flag(Field::exact)) {
    path = prepare_destination(path, request.text(Field::name), request.flag(Field::is_directory), owner);
  }
  TreeWriter writer(path, {.owner = owner, .from_guest = false, .follows_links = true});
  send(channel, Message(Type::done).add(Field::path, path));
  while (!writer.finished()) writer.accept(channel.receive(Deadline::never()));
  send(channel, Message(Type::done));
}

void sync_in(Channel& channel, const Message& request) {
  // With details, each entry says who owns it.
  const auto owner = request.flag(Field::details) ? std::nullopt : std::optional(owner_in(request));
  const WriteRules rules{.owner = owner, .from_guest = false, .flush = StagedEntry::Flush::later};
  const Exclusions exclusions(request.all(Field::pattern));
  send(channel, Message(Type::done));
  Host host(channel);
  receive_changes(request.text(Field::path), exclusions, rules, host);
  send(channel, Message(Type::done));
}

void sync_out(Channel& channel, const Message& request) {
  const std::string path = request.text(Field::path);
  const Exclusions exclusions(request.all(Field::pattern));
  Host host(channel);
  send_changes(path, Listing::of_tree(path, exclusions, [&] { host.keep_alive(); }), host);
}

void connect(Channel& channel, const Message& request) {
  const auto port = static_cast<std::uint16_t>(request.number(Field::port, UINT16_MAX));
  const Fd tcp = request.type() == Type::connect ? connect_to_port(port) : connect_from_outside(port);
  send(channel, Message(Type::done));
  relay(tcp, channel);
}

void work(Channel& channel, const Message& request) {
  try {
    if (request.type() == Type::get) return send_tree(channel, request.text(Field::path));
    if (request.type() == Type::get_matches) return get_matches(channel, request);
    if (request.type() == Type::put) return put(channel, request);
    if (request.type() == Type::sync_in) return sync_in(channel, request);
    if (request.type() == Type::sync_out) return sync_out(channel, request);
    if (request.type() == Type::entries) return entries(channel, request);
    if (request.type() == Type::watch) send_changes_in(request, channel);
    if (request.type() == Type::usage) return send(channel, measure_usage());
    if (request.type() == Type::connect || request.type() == Type::connect_outside)
      return connect(channel, request);
    if (request.type() == Type::listening) return report_listeners(channel);
    if (request.type() == Type::furnish) return furnish(request, channel);
    if (request.type() == Type::discard) return discard(request, channel);
    is_edit(request.type()) ? edit(request, channel) : sync_drives();
    send(channel, Message(Type::done));
  } catch (const std::exception& error) {
    // Not waited for: the host may be busy sending, and read only once we have taken that.
    channel.queue(failure_message(error));
  }
}

// Firecracker drops what the host has not read within 2 s of our close, so the host closes first.
[[noreturn]] void wait_for_close(Channel& channel) {
  for (;;) {
    channel.flush();
    wait_for(channel.fd(), channel.events(), Deadline::never());
    channel.fill();
    while (channel.next()) continue;
  }
}

}  // namespace

bool needs_worker(Type request) {
  return request == Type::get || request == Type::get_matches || request == Type::put ||
         request == Type::sync_in || request == Type::sync_out || request == Type::connect ||
         request == Type::sync || request == Type::entries || request == Type::watch ||
         request == Type::usage || request == Type::connect_outside || request == Type::listening ||
         request == Type::furnish || request == Type::discard || is_edit(request);
}

pid_t start_worker(Channel& channel, const Message& request) {
  const pid_t pid = check(fork(), "start a process");
  if (pid > 0) return pid;
  try {
    // A copy of a command's pipe in here would keep that command from seeing its end.
    close_range(STDERR_FILENO + 1, channel.fd() - 1, 0);
    close_range(channel.fd() + 1, ~0U, 0);
    work(channel, request);
    wait_for_close(channel);
  } catch (const std::exception&) {
    _exit(0);
  }
}

}  // namespace space::agent

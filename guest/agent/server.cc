#include "agent/server.h"

#include <sys/wait.h>

#include <csignal>
#include <list>
#include <set>

#include "agent/attachment.h"
#include "agent/boot.h"
#include "agent/drives.h"
#include "agent/identity.h"
#include "agent/kernel_memory.h"
#include "agent/network.h"
#include "agent/process_table.h"
#include "agent/watcher.h"
#include "agent/worker.h"
#include "common/text.h"
#include "os/signal_fd.h"

namespace space::agent {
namespace {

struct Connection {
  explicit Connection(Fd accepted) : socket(std::move(accepted)), channel(socket) {}

  Fd socket;
  Channel channel;
  std::optional<Attachment> attachment;
  bool dropped = false;
};

std::string token_in(const Message& request) {
  const std::string_view token = request.bytes(Field::token, 64);
  if (token.empty()) throw Violation("a request without a token");
  return std::string(token);
}

class Server {
 public:
  explicit Server(Fd listener) : listener_(std::move(listener)) {}

  void turn() {
    PollSet set;
    set.add(children_.fd(), POLLIN, [this] { reap(); });
    processes_.watch(set);
    watches_.watch(set);
    for (Connection& connection : connections_) {
      set.add(connection.socket.get(), connection.channel.events(), [&] { receive(connection); });
    }
    set.add(listener_.get(), POLLIN, [this] { accept(); });
    attempt([&] { set.run(); });
    attempt([&] { processes_.advance(); });
    for (Connection& connection : connections_) transmit(connection);
    connections_.remove_if([](const Connection& connection) { return connection.dropped; });
  }

 private:
  void accept() {
    if (Fd socket = accept_host(listener_)) receive(connections_.emplace_back(std::move(socket)));
  }

  void reap() {
    while (children_.next()) continue;
    // Bounded, because a fork bomb can supply orphans as fast as we bury them.
    for (int count = 0; count < 256; ++count) {
      int status = 0;
      const pid_t pid = waitpid(-1, &status, WNOHANG);
      if (pid <= 0) return;
      if (workers_.erase(pid) == 0) processes_.reaped(pid, status);
    }
    raise(SIGCHLD);
  }

  void receive(Connection& connection) {
    try {
      if (!connection.dropped) connection.channel.fill();
      while (!connection.dropped) {
        const std::optional<Message> request = connection.channel.next();
        if (!request) return;
        answer(connection, *request);
      }
    } catch (const std::exception&) {
      connection.dropped = true;  // it has ended, or its frames cannot be told apart any more
    }
  }

  static void transmit(Connection& connection) {
    try {
      if (connection.dropped) return;
      if (connection.attachment) connection.attachment->pump(connection.channel);
      connection.channel.flush();
    } catch (const std::exception&) {
      connection.dropped = true;
    }
  }

  void answer(Connection& connection, const Message& request) {
    try {
      dispatch(connection, request);
    } catch (const std::exception& error) {
      connection.channel.queue(failure_message(error));
    }
  }

  void dispatch(Connection& connection, const Message& request) {
    Channel& channel = connection.channel;
    const Type type = request.type();
    if (type == Type::hello) return channel.queue(Message(Type::hello).add(Field::version, kProtocolVersion));
    if (type == Type::ping) return channel.queue(Message(Type::pong));
    if (type == Type::halt) return halt(connection);
    if (halted_) throw Error(Exit::conflict, {}, "the guest has been halted");
    if (type == Type::identity) return take_identity(connection, request);
    if (type == Type::page_map) return describe_pages(channel);
    if (type == Type::mount) return mount(channel, request);
    if (type == Type::start || type == Type::start_contained) return start(connection, request);
    if (type == Type::attach || type == Type::feed) return attach(connection, request);
    if (type == Type::signal) return signal(channel, request);
    if (type == Type::adjust) return adjust(channel, request);
    if (type == Type::take_address) return take_address(channel, request);
    if (type == Type::list) return list(channel);
    if (type == Type::account) return describe_account(channel, request);
    if (type >= Type::keep_watch && type <= Type::end_watch)
      return watches_.answer(request, token_in(request), channel);
    if (connection.attachment) return connection.attachment->handle(request);
    if (!needs_worker(type)) throw Error(Exit::unsupported, {}, cat(kUnknownRequest, static_cast<int>(type)));
    workers_.insert(start_worker(channel, request));
    connection.dropped = true;
  }

  // After a restore their peers are gone, or belong to the parent, and no end of file will ever say so.
  void drop_all_but(const Connection& kept) {
    for (Connection& connection : connections_) connection.dropped |= &connection != &kept;
    for (const pid_t worker : workers_) kill(worker, SIGKILL);
  }

  void take_identity(Connection& connection, const Message& request) {
    drop_all_but(connection);
    if (assume_identity(request)) processes_.forget_readers();
    connection.channel.queue(Message(Type::done));
  }

  static void describe_pages(Channel& channel) {
    Message answer(Type::done);
    attempt([&] { answer.add(Field::text, read_page_map().text()); });
    channel.queue(answer);
  }

  static void describe_account(Channel& channel, const Message& request) {
    channel.queue(Message(Type::done).add(Field::path, find_account(request.text(Field::user)).home));
  }

  static void mount(Channel& channel, const Message& request) {
    mount_cache(request.number(Field::offset, 'z' - 'c'), request.text(Field::path));
    channel.queue(Message(Type::done));
  }

  void halt(Connection& connection) {
    drop_all_but(connection);
    halted_ = true;
    halt_system();
    workers_.clear();
    connection.channel.queue(Message(Type::done));
  }

  void start(Connection& connection, const Message& request) {
    const Command command = command_in(request);
    const std::string token = token_in(request);
    const auto from = command.detached ? std::nullopt : std::optional(Offsets{});
    connection.attachment.emplace(processes_.start(token, command), token, from);
  }

  void attach(Connection& connection, const Message& request) {
    const std::shared_ptr<Process> process = processes_.find(request.number(Field::process));
    const std::string token = token_in(request);
    const auto from = request.type() == Type::feed ? std::nullopt : std::optional(offsets_in(request));
    connection.attachment.emplace(process, token, from);
    if (request.flag(Field::takes_input)) process->input().hand_to(token);
  }

  void signal(Channel& channel, const Message& request) {
    const std::string token = token_in(request);
    processes_.find(request.number(Field::process))
        ->signal(static_cast<int>(request.number(Field::signal, NSIG - 1)), request.flag(Field::descendants),
                 token);
    channel.queue(Message(Type::done).add(Field::token, token));
  }

  void adjust(Channel& channel, const Message& request) const {
    processes_.find(request.number(Field::process))->adjust(request.all(Field::attribute));
    channel.queue(Message(Type::done));
  }

  static void take_address(Channel& channel, const Message& request) {
    take_outside_address(request.text(Field::text));
    channel.queue(Message(Type::done));
  }

  void list(Channel& channel) const {
    for (const auto& [id, process] : processes_.all()) channel.queue(process->describe());
    channel.queue(Message(Type::done));
  }

  Fd listener_;
  SignalFd children_{{SIGCHLD}};
  ProcessTable processes_;
  KeptWatches watches_;
  std::list<Connection> connections_;
  std::set<pid_t> workers_;
  bool halted_ = false;
};

}  // namespace

void serve(Fd listener) {
  Server server(std::move(listener));
  for (;;) attempt([&] { server.turn(); });
}

}  // namespace space::agent

#pragma once

#include <functional>
#include <optional>

#include "agent_wire/channel.h"
#include "client/client.h"

namespace space {

// The way to a sandbox's agent, which notices when it has been cut and can be made again. It waits for as
// long as the sandbox is asleep and never wakes it. It gives up when a running VM has not answered for the
// client's patience.
class Connection {
 public:
  // How a dead connection is found. A command may be silent for hours, so its client pings. Every other
  // request is owed an answer, and a pong in its place would only keep us waiting.
  enum class Probe { ping, silence };

  Connection(const Client& client, Probe probe);

  // For an event loop. Each turn: connect(), watch(), run the set, check().
  // One attempt, if one is due. Returns whether there is a new connection, on which all must be said again.
  bool connect();
  void watch(PollSet& set, const std::function<void(const Message&)>& on_message);
  void check();
  // Like check(), but it reads the record even if no change has been noticed yet.
  void refresh();
  // Does nothing while there is no connection.
  void send(Message message);
  bool connected() const { return channel_.has_value(); }
  std::size_t unsent() const { return connected() ? channel_->unsent() : 0; }
  // For how long a running guest's agent has left a ping or our attempts to connect unanswered.
  std::chrono::milliseconds unanswered_for() const;
  Error no_answer() const { return sandbox_->no_answer(); }
  const SandboxWatch& sandbox() const { return *sandbox_; }

  // For sequential code, with Probe::silence. Runs `conversation` on a new connection, and again from its
  // start if that is cut.
  void converse(const std::function<void()>& conversation);
  // Inside a conversation; these throw Disconnected. send_all returns early if a message has come.
  Message receive();
  std::optional<Message> send_all(Message message);

  // Makes this a connection to a port of the guest. Afterwards it is for relay(), here or in another process.
  void open_port(std::uint16_t port, Type request = Type::connect);
  void relay_to(const Fd& tcp);
  Fd release() { return std::move(socket_); }

 private:
  void exchange();
  void heard();
  void check_patience();
  void lose();
  void wait_one_turn();

  const Client& client_;
  Probe probe_;
  std::unique_ptr<SandboxWatch> sandbox_;
  Fd socket_;
  std::optional<Channel> channel_;

  Deadline quiet_until_ = Deadline::never();
  bool pinged_ = false;
  int failures_ = 0;  // since the agent was last heard
  Deadline next_attempt_ = 0s;
  std::optional<Deadline::Clock::time_point> asked_at_;
  bool told_of_silence_ = false;
};

// Connection::converse, on a connection of its own.
void converse(const Client& client, const std::function<void(Connection&)>& conversation);
// One request that is safe to repeat, and its `done`.
Message ask_agent(const Client& client, const Message& request);

}  // namespace space

#include "client/connection.h"

#include "agent_wire/control.h"
#include "agent_wire/relay.h"
#include "common/report.h"
#include "common/text.h"

namespace space {
namespace {

constexpr auto kNoticeAfter = 2s;
constexpr auto kPingAfter = 2s;
constexpr auto kPongWithin = 8s;
// One failure after a long silence proves little: it may be we who were stopped.
constexpr int kLeastFailures = 2;
constexpr int kMostConversations = 10;

}  // namespace

Connection::Connection(const Client& client, Probe probe)
    : client_(client), probe_(probe), sandbox_(client.watch()) {}

bool Connection::connect() {
  if (connected() || !sandbox_->reachable() || !next_attempt_.passed()) return false;
  if (!asked_at_) asked_at_ = Deadline::Clock::now();
  // Short at first, because a connection made just as the VM was paused hangs without a sign.
  const auto time = std::min<std::chrono::milliseconds>(1s * (1 + failures_), client_.patience());
  try {
    socket_ = sandbox_->dial(time);
    greet_agent(socket_, time);
  } catch (const Violation&) {
    throw;
  } catch (const Error& error) {
    if (error.code() == Exit::unsupported) throw;
    lose();
    return false;
  }
  channel_.emplace(socket_);
  pinged_ = false;
  quiet_until_ = probe_ == Probe::ping ? Deadline(kPingAfter) : client_.patience();
  return true;
}

void Connection::watch(PollSet& set, const std::function<void(const Message&)>& on_message) {
  sandbox_->watch(set);
  if (!connected()) return set.wake_by(sandbox_->reachable() ? next_attempt_ : Deadline::never());
  set.wake_by(quiet_until_);
  set.add(socket_.get(), channel_->events(), [this, on_message] {
    exchange();
    while (connected() && on_message) {
      const std::optional<Message> message = channel_->next();
      if (!message) return;
      heard();
      if (message->type() != Type::pong) on_message(*message);
    }
  });
}

void Connection::exchange() {
  try {
    if (!connected()) return;
    const std::size_t unsent = channel_->unsent();
    channel_->flush();
    // A worker says nothing while it takes a file.
    if (probe_ == Probe::silence && channel_->unsent() < unsent) quiet_until_ = client_.patience();
    channel_->fill();
  } catch (const Disconnected&) {
    lose();
  }
}

void Connection::heard() {
  failures_ = 0;
  pinged_ = false;
  asked_at_.reset();
  quiet_until_ = probe_ == Probe::ping ? Deadline(kPingAfter) : client_.patience();
}

void Connection::check() {
  if (connected() && quiet_until_.passed()) {
    if (probe_ == Probe::ping && !std::exchange(pinged_, true)) {
      quiet_until_ = std::min<std::chrono::milliseconds>(kPongWithin, client_.patience());
      if (!asked_at_) asked_at_ = Deadline::Clock::now();
      send(Message(Type::ping));
    } else {
      if (!asked_at_) asked_at_ = Deadline::Clock::now() - client_.patience();
      lose();
    }
  }
  if (sandbox_->interrupted()) {
    channel_.reset();
    socket_.reset();
    failures_ = 0;
    next_attempt_ = 0s;
    asked_at_.reset();
  }
  if (failures_ >= kLeastFailures && sandbox_->reachable()) check_patience();
}

void Connection::check_patience() {
  if (unanswered_for() >= client_.patience()) {
    if (!sandbox_->excuses(unanswered_for() - client_.patience())) throw no_answer();
  } else if (unanswered_for() >= kNoticeAfter && !std::exchange(told_of_silence_, true)) {
    report(cat(client_.record().title(), ": waiting for ", sandbox_->awaited()));
  }
}

std::chrono::milliseconds Connection::unanswered_for() const {
  if (!asked_at_ || !sandbox_->reachable()) return 0ms;
  return std::chrono::floor<std::chrono::milliseconds>(Deadline::Clock::now() - *asked_at_);
}

void Connection::refresh() {
  sandbox_->doubt();
  check();
}

void Connection::lose() {
  channel_.reset();
  socket_.reset();
  ++failures_;
  next_attempt_ = std::min<std::chrono::milliseconds>(5ms * failures_ * failures_, 1s);
  sandbox_->doubt();
}

void Connection::send(Message message) {
  if (!connected()) return;
  channel_->queue(std::move(message));
  try {
    channel_->flush();
  } catch (const Disconnected&) {  // NOLINT(bugprone-empty-catch)
    // The agent's last words may be waiting to be read, and the read will find the end too.
  }
}

void Connection::wait_one_turn() {
  PollSet set;
  watch(set, nullptr);
  set.run();
  check();
}

void Connection::converse(const std::function<void()>& conversation) {
  // The client may be long-lived, and a change that is old news must not pass for a cut.
  refresh();
  for (int attempt = 1;; ++attempt) {
    while (!connect()) wait_one_turn();
    try {
      return conversation();
    } catch (const Disconnected&) {
      if (attempt == kMostConversations) throw;
    }
  }
}

Message Connection::receive() {
  for (; connected(); wait_one_turn()) {
    if (std::optional<Message> message = channel_->next()) {
      heard();
      return std::move(*message);
    }
  }
  throw Disconnected();
}

std::optional<Message> Connection::send_all(Message message) {
  for (send(std::move(message)); connected(); wait_one_turn()) {
    if (std::optional<Message> answer = channel_->next()) return answer;
    if (channel_->unsent() > 0) continue;
    quiet_until_ = client_.patience();
    return std::nullopt;
  }
  throw Disconnected();
}

void Connection::open_port(std::uint16_t port, Type request) {
  converse([&] {
    send(Message(request).add(Field::port, port));
    receive().expect(Type::done);
  });
}

void Connection::relay_to(const Fd& tcp) {
  relay(tcp, *channel_, [this](PollSet& set) {
    if (sandbox_->interrupted()) throw Disconnected();
    sandbox_->watch(set);
  });
}

void converse(const Client& client, const std::function<void(Connection&)>& conversation) {
  Connection connection(client, Connection::Probe::silence);
  connection.converse([&] { conversation(connection); });
}

Message ask_agent(const Client& client, const Message& request) {
  std::optional<Message> answer;
  converse(client, [&](Connection& connection) {
    connection.send(request);
    answer = connection.receive().expect(Type::done);
  });
  return *std::move(answer);
}

}  // namespace space

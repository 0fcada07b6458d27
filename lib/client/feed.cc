#include "client/feed.h"

#include "common/random.h"
#include "common/text.h"

namespace space {

Feed::Feed(const Client& client, std::uint64_t process, std::function<void(PollSet&)> each_turn)
    : connection_(client, Connection::Probe::ping),
      process_(process),
      each_turn_(std::move(each_turn)),
      token_(random_id()) {
  send_until(std::nullopt, [&] { return attached_; });
}

void Feed::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kMaxData);
    const Message message = Message(Type::input).add(Field::offset, sent_).add(Field::data, piece);
    sent_ += piece.size();
    send_until(message, [&] { return closed_ || acknowledged_ >= sent_; });
    if (acknowledged_ < sent_) {
      throw Error(Exit::conflict, cat("process ", process_), "takes no more input",
                  "it must be started with input, and another client must not have taken that over");
    }
    bytes.remove_prefix(piece.size());
  }
}

void Feed::end() {
  send_until(Message(Type::input_end), [&] { return closed_; });
}

void Feed::send_until(const std::optional<Message>& message, const std::function<bool()>& is_done) {
  connection_.check();
  if (message) connection_.send(*message);
  while (!is_done()) {
    if (connection_.connect()) {
      connection_.send(Message(Type::feed)
                           .add(Field::process, process_)
                           .add(Field::token, token_)
                           .add(Field::takes_input, !attached_));
      if (message) connection_.send(*message);
    }
    PollSet set;
    each_turn_(set);
    connection_.watch(set, [this](const Message& answer) { on_message(answer); });
    set.run();
    connection_.check();
  }
}

void Feed::on_message(const Message& message) {
  if (message.type() == Type::input_ack) {
    acknowledged_ = message.number(Field::offset);
  } else if (message.type() == Type::input_close || message.type() == Type::exit) {
    attached_ = closed_ = true;
  } else {
    message.expect(Type::attached);
    attached_ = true;
  }
}

void resize_terminal(const Client& client, std::uint64_t process, WindowSize size) {
  Connection connection(client, Connection::Probe::silence);
  connection.converse([&] {
    connection.send(Message(Type::feed).add(Field::process, process).add(Field::token, random_id()));
    if (!connection.receive().expect(Type::attached).flag(Field::terminal))
      throw Error(Exit::conflict, cat("process ", process), "has no terminal");
    Message resize(Type::resize);
    connection.send(add_window(resize, size));
    // The pong says that the agent has got that far. It comes before or after an input_close.
    connection.send(Message(Type::ping));
    if (connection.receive().type() != Type::pong) connection.receive().expect(Type::pong);
  });
}

}  // namespace space

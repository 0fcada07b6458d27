// Input for a command, from one who does not read its output.
#pragma once

#include "agent_wire/command.h"
#include "client/connection.h"

namespace space {

class Feed {
 public:
  // It takes the input over from whoever had it. `each_turn` may add to each wait, and may throw to end it.
  Feed(const Client& client, std::uint64_t process, std::function<void(PollSet&)> each_turn);

  // Returns once the command's pipe has taken all of it. Throws Exit::conflict if it takes no more.
  void write(std::string_view bytes);
  void end();

 private:
  void send_until(const std::optional<Message>& message, const std::function<bool()>& is_done);
  void on_message(const Message& message);

  Connection connection_;
  std::uint64_t process_;
  std::function<void(PollSet&)> each_turn_;
  std::string token_;
  std::uint64_t sent_ = 0;
  std::uint64_t acknowledged_ = 0;
  bool attached_ = false;
  bool closed_ = false;
};

void resize_terminal(const Client& client, std::uint64_t process, WindowSize size);

}  // namespace space

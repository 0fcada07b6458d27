#pragma once

#include <deque>
#include <string>

#include "client/connection.h"

namespace space::exec {

// Our stdin on its way to the command. What the agent has not acknowledged is kept, to be sent again.
class Input {
 public:
  Input(Connection& connection, bool wanted) : connection_(connection), closed_(!wanted) {}

  void watch(PollSet& set);
  void send_again();
  void acknowledge(std::uint64_t offset);
  // The command takes no more, or another client has taken over.
  void close();

 private:
  struct Piece {
    std::uint64_t offset;
    std::string bytes;
  };

  void read_stdin();
  void send(const Piece& piece);

  Connection& connection_;
  std::deque<Piece> unacknowledged_;
  std::uint64_t read_ = 0;
  bool ended_ = false;
  bool closed_;
};

}  // namespace space::exec

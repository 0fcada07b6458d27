#pragma once

#include <deque>
#include <string>

#include "common/fd.h"
#include "common/json.h"

namespace space {

// One session of QEMU's machine protocol.
class Qmp {
 public:
  Qmp(Fd socket, Deadline deadline);
  // Throws QEMU's own message.
  void execute(std::string_view command, const Json& arguments = Json::object());
  // The data of the next event of this name, counting from the last command.
  Json next_event(std::string_view name);

 private:
  Json next_message();

  Fd socket_;
  Deadline deadline_;
  std::string received_;
  std::deque<Json> events_;
};

}  // namespace space

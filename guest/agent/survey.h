// What a directory holds.
#pragma once

#include "agent/account.h"
#include "agent_wire/tree_reader.h"

namespace space::agent {

// Says what is at a path, in the fields of an `entry`.
class Surveyor {
 public:
  explicit Surveyor(bool with_details) : with_details_(with_details) {}

  // False if nothing is there.
  bool describe(const std::string& path, Message& message);

 private:
  bool with_details_;
  Names users_{"/etc/passwd"};
  Names groups_{"/etc/group"};
};

// The names of a path's extended attributes that begin so.
std::vector<std::string> attribute_names(const std::string& path, std::string_view start);

// For the request `entries`. Only its path itself may be a link to a directory.
void send_entries(const Message& request, const MessageSink& sink);

void require_directory(const std::string& path);

}  // namespace space::agent

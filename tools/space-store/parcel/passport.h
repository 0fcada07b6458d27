// What a stream says of a sandbox. It is a format of its own, not the record: nothing in it can name a
// process, a path or an object of the host that reads it.
#pragma once

#include <map>

#include "sandbox/record.h"

namespace space {

struct Passport {
  struct Mark {
    std::size_t snapshot;
    std::int64_t time;
  };

  // Its state is suspended or stopped. It has no id, no digest and no snapshots.
  Record record;
  // How many snapshots the stream holds. The next two count in them, from 0.
  std::size_t snapshots = 0;
  std::optional<std::size_t> resume;  // if it is suspended; otherwise its disk follows the snapshots
  std::map<std::string, Mark> checkpoints;

  Json to_json() const;
  // Throws Exit::usage, naming the field, at any value that the tools would not have recorded.
  static Passport from_json(const Json& json);
};

Machine checked_machine(const Json& json);
// Exactly `digits` of 0-9 and a-f.
bool is_hex(std::string_view text, std::size_t digits);

}  // namespace space

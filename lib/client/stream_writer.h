#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "agent_wire/message.h"

namespace space {

// Writes one file's messages to a stream, which cannot be replaced as a file is.
class StreamWriter {
 public:
  using Write = std::function<void(std::string_view bytes)>;

  // It advances both counts. `position` is where the next byte belongs, and `delivered` is how many the
  // stream has got. That is more when a copy has started again, and those bytes are not written twice.
  StreamWriter(Write stream, std::uint64_t limit, std::uint64_t& position, std::uint64_t& delivered)
      : stream_(std::move(stream)),
        limit_(limit),
        start_(position),
        position_(position),
        delivered_(delivered) {}

  void accept(const Message& message);
  bool finished() const { return finished_; }

 private:
  void fill_hole_up_to(std::uint64_t offset);
  void write(std::string_view bytes);

  Write stream_;
  std::uint64_t limit_;
  std::uint64_t start_;
  std::uint64_t& position_;
  std::uint64_t& delivered_;
  bool begun_ = false;
  bool finished_ = false;
};

}  // namespace space

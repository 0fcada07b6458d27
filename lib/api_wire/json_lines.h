// JSON objects on a stream socket, one on each line, with descriptors beside them.
#pragma once

#include <optional>
#include <vector>

#include "common/fd.h"
#include "common/json.h"
#include "common/units.h"

namespace space {

class JsonLines {
 public:
  static constexpr std::size_t kLongestLine = 16 * kMiB;

  explicit JsonLines(Fd socket, std::string received = {})
      : socket_(std::move(socket)), received_(std::move(received)) {}

  int fd() const { return socket_.get(); }

  // Both throw Unreachable if the peer has gone, and at the deadline.
  void send(const Json& line, Deadline deadline, const std::vector<int>& descriptors = {}) const;
  Json receive(Deadline deadline);

  // For an event loop; neither waits. fill returns false at the end of the input.
  bool fill();
  std::optional<Json> next();

  // Those that have come so far.
  std::vector<Fd> take_descriptors() { return std::exchange(descriptors_, {}); }
  Fd release() { return std::move(socket_); }

 private:
  Fd socket_;
  std::string received_;
  std::size_t scanned_ = 0;
  std::vector<Fd> descriptors_;
};

}  // namespace space

#include "api_wire/json_lines.h"

#include <poll.h>

#include <array>

#include "api_wire/failure.h"
#include "os/unix_socket.h"

namespace space {
namespace {

Unreachable lost(std::string_view cause) { return Unreachable(Error(Exit::failed, "the server", cause)); }

}  // namespace

void JsonLines::send(const Json& line, Deadline deadline, const std::vector<int>& descriptors) const {
  const std::string text = line.dump() + '\n';
  for (std::size_t sent = 0; sent < text.size();) {
    const ssize_t count =
        send_with(fd(), std::string_view(text).substr(sent), sent == 0 ? descriptors : std::vector<int>());
    if (count < 0 && errno != EAGAIN && errno != EINTR) throw lost("the connection was closed");
    if (count < 0 && !wait_for(fd(), POLLOUT, deadline)) throw lost("it does not read");
    sent += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
}

Json JsonLines::receive(Deadline deadline) {
  for (;;) {
    if (auto line = next()) return *std::move(line);
    if (!wait_for(fd(), POLLIN, deadline)) throw lost("it does not answer");
    if (!fill()) throw lost("the connection was closed");
  }
}

bool JsonLines::fill() {
  std::array<char, 16 * kKiB> buffer;
  const ssize_t count = receive_with(fd(), buffer, descriptors_);
  if (count < 0) return errno == EAGAIN || errno == EINTR;
  received_.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0 && descriptors_.size() <= kMostPassedDescriptors;
}

std::optional<Json> JsonLines::next() {
  const std::size_t end = received_.find('\n', scanned_);
  scanned_ = std::min(end, received_.size());
  if (scanned_ > kLongestLine) throw Error(Exit::usage, "the request", "is too large");
  if (end == std::string::npos) return std::nullopt;
  const std::string line = received_.substr(0, end);
  received_.erase(0, std::exchange(scanned_, 0) + 1);
  return Json::parse(line, "the request");
}

}  // namespace space

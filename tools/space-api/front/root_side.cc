#include "front/root_side.h"

#include <poll.h>

#include "api_wire/failure.h"
#include "os/unix_socket.h"

namespace space::api {

JsonLines RootSide::open(std::string_view operation, Json request, const Credentials& credentials,
                         int upload) const {
  const Deadline deadline = 60s;
  auto [ours, theirs] = make_socket_pair();
  while (send_with(channel_, "?", {theirs.get()}) < 0) {
    if (errno != EAGAIN || !wait_for(channel_, POLLOUT, deadline))
      throw Unreachable(Error(Exit::failed, "the server", "its root side does not answer"));
  }
  theirs.reset();
  std::vector<int> descriptors;
  if (!credentials.token.empty()) {
    request.set("token", credentials.token);
  } else if (credentials.socket >= 0) {
    descriptors.push_back(credentials.socket);
  }
  if (upload >= 0) {
    descriptors.push_back(upload);
    request.set("upload", true);
  }
  JsonLines lines(std::move(ours));
  try {
    lines.send(request.set("op", operation), deadline, descriptors);
  } catch (const Unreachable&) {
    unless_failure(lines.receive(0s));  // it may have said why
    throw;
  }
  return lines;
}

Json RootSide::ask(std::string_view operation, Json request, const Credentials& credentials) const {
  return unless_failure(open(operation, std::move(request), credentials).receive(kPatience));
}

}  // namespace space::api

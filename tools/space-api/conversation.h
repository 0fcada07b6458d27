// One request of the front. Nothing that the front says is believed: the caller is whom the token stands for,
// or whom the kernel names as the peer of a socket.
//
// The request is a line of JSON with "op", and with "token" or else the caller's socket beside it. Any line
// of the answer may be a failure, which ends it.
#pragma once

#include "api_wire/json_lines.h"
#include "space-api/listeners.h"
#include "tenant/tokens.h"

namespace space::api {

// At which a conversation without an end notices that its token was revoked.
constexpr auto kCheckInterval = 5s;

class Conversation {
 public:
  Conversation(const Root& root, const Listeners& listeners, JsonLines& front);

  const Json& request() const { return request_; }
  // The descriptor that came with the request, if any.
  Fd take_upload() { return std::move(upload_); }
  // The host's view.
  const Root& root() const { return root_; }

  // Each of these asks anew, and throws a 401 or a 403.
  Caller caller() const;
  Caller manager() const;
  Root view_of(const Caller& caller) const { return root_.of_tenant(caller.tenant); }

  // Throws Unreachable if the front has gone, or does not read.
  void answer(const Json& line, const std::vector<int>& descriptors = {}) const;
  // Turns readable when the front has hung up.
  int fd() const { return front_.fd(); }

 private:
  const Root& root_;
  JsonLines& front_;
  Json request_;
  std::optional<uid_t> user_;
  Fd upload_;
};

void converse(const Root& root, const Listeners& listeners, JsonLines front) noexcept;

}  // namespace space::api

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "front/io/event_loop.h"
#include "gateway_wire/messages.h"
#include "http1/http_message.h"
#include "http1/refusal.h"

namespace space::front {

// An admitted request and its response: what an exchange shares with the origin connection that carries
// it. Each side wakes the other after a change, and clears its own pointer when it leaves.
class RoundTrip {
 public:
  gateway::Endpoint endpoint;
  Request request;
  bool cleartext_http2 = false;  // with no ALPN to ask, the origin gets what the guest spoke
  Body upload;

  std::vector<Response> heads;  // any interim ones, then the final one
  Body download;
  std::optional<Refusal> failure;

  Task* guest = nullptr;
  Task* origin = nullptr;

  bool abandoned() const { return guest == nullptr; }
  void wake_guest() const;
  void wake_origin() const;
  void fail(Refusal why);
  // False if the origin has sent more interim responses than any real one would, and the guest reads none.
  bool add_head(Response head);

  // The origin's side calls this with each part of the upload that it sends.
  void note_sent(std::string_view bytes);
  // Puts the request back as it was, for another connection. False if a response has begun, if too much of
  // the upload has gone to have been kept, or if it has been tried too often.
  bool rewind();

 private:
  Buffer sent_;
  bool can_rewind_ = true;
  int rewinds_ = 0;
};

using Trip = std::shared_ptr<RoundTrip>;

}  // namespace space::front

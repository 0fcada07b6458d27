#include "front/visit.h"

#include "api_wire/failure.h"
#include "common/report.h"
#include "common/text.h"
#include "front/e2b/entry.h"
#include "front/guest_ports.h"
#include "front/routes.h"
#include "os/unix_socket.h"

namespace space::api {
namespace {

constexpr auto kTimeForHead = 10s;
constexpr auto kIdleTime = 60s;

// Returns whether the connection may be used again.
bool answer(Server& server, const Visitor& visitor, HttpStream& http) {
  std::optional<Call> call;
  bool is_e2b = false;
  const auto fail = [&](const std::exception& error) {
    if (is_e2b && !call->has_begun()) return e2b::refuse(*call, error);
    (call ? *call : call.emplace(server, visitor, http, Http1Head())).fail(error);
  };
  try {
    call.emplace(server, visitor, http, http.read_head(Http1Parser::Expect::request, kTimeForHead));
    const std::optional<PortRequest> port = port_request(call->head(), server.domain, visitor.is_encrypted);
    is_e2b = e2b::claims(call->head(), port);
    if (!server.requests.allows(visitor.peer)) throw too_busy("the server", "too many requests");
    if (is_e2b) {
      e2b::serve(*call);
    } else {
      port ? serve_port(*call, *port) : dispatch(*call);
    }
    call->finish();
  } catch (const HttpCut& cut) {
    if (cut.timed_out() && !(call && call->has_begun()))
      fail(StatusError(408, Error(Exit::usage, "the request", "did not arrive in time")));
    return false;
  } catch (const Malformed& error) {
    fail(StatusError(error.status(), Error(Exit::usage, "the request", error)));
    return false;
  } catch (const std::exception& error) {
    if (http_status(error) == 500) warn(error.what());
    fail(error);
  }
  return call->keeps_alive();
}

}  // namespace

std::shared_ptr<void> admit(Server& server, const Visitor& visitor) {
  std::shared_ptr<void> place =
      (visitor.is_local ? server.local_connections : server.connections).take(visitor.peer);
  if (place || visitor.is_encrypted) return place;
  const std::string body = failure_json(too_busy("the server", "too many connections")).dump() + '\n';
  Buffer head;
  write_response_head(
      head, {.status = 429, .headers = {{"Content-Type", "application/json"}}, .content_length = body.size()},
      Framing::as_is, "close");
  send_with(visitor.socket.get(), cat(head.view(), body), {});
  return nullptr;
}

void serve(Server& server, Visitor visitor) noexcept {
  try {
    HttpStream http(std::move(visitor.socket));
    for (Deadline next = kTimeForHead; http.await_message(next); next = kIdleTime) {
      if (!answer(server, visitor, http)) return http.close_gently();
    }
  } catch (const std::exception&) {
    return;  // the client has gone
  }
}

}  // namespace space::api

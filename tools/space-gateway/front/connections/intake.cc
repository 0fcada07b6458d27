// A connection's fate depends on the name in its first bytes, so the front waits for them. But in SMTP or
// MySQL the server speaks first. So when the guest stays silent and opaque traffic would be allowed, the
// origin is dialled on the chance, and whichever side speaks first settles what the connection is.
#include "front/connections/intake.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "common/error.h"
#include "common/report.h"
#include "common/text.h"
#include "front/connections/opening.h"
#include "front/connections/relay.h"
#include "front/dns/dns_service.h"
#include "front/http/guest_http.h"
#include "front/stated_limits.h"
#include "front/tls/tls_contexts.h"

namespace space::front {
namespace {

using Kind = Opening::Kind;

// How long a silent guest is given before the origin is dialled on the chance.
constexpr auto kSilenceOnWebPorts = 1s;
constexpr auto kSilenceElsewhere = 5ms;
// How long an unfinished line is given to become a request line, where opaque traffic is allowed.
constexpr auto kUnfinishedLineTime = 2s;

class Intake final : public Task {
 public:
  Intake(Services& services, Fd socket, const Endpoint& endpoint, Quota::Ticket ticket)
      : Task(services.loop),
        services_(services),
        guest_{std::move(ticket), std::make_unique<Channel>(*this, std::move(socket)), endpoint} {}

 private:
  void run() override {
    if (guest_.endpoint.port == 53) return pass_to(serve_dns_stream);
    Channel& channel = *guest_.channel;
    channel.receive();
    if (channel.tls() != nullptr) {
      await_handshake();
    } else {
      identify();
    }
    if (finished()) return;
    channel.flush();
    if (reached(accepted_ + kHandshakeTime)) give_up();
  }

  void identify() {
    const Opening opening = classify_opening(guest_.channel->input().view());
    switch (opening.kind) {
      case Kind::undecided:
        return await_first_words();
      case Kind::partial_hello:
        if (guest_.channel->input_ended()) refuse("tls", "the ClientHello is cut short");
        return;
      case Kind::bad_hello:
        return refuse("tls", "the ClientHello is malformed, or does not name one valid host");
      case Kind::tls:
        return admit_tls(opening);
      case Kind::http1:
      case Kind::http2:
        guest_.endpoint.traffic = Traffic::http;
        return pass_to(opening.kind == Kind::http1 ? serve_http1 : serve_http2);
      case Kind::opaque:
        return admit_opaque();
    }
  }

  const Grant* grant() {
    if (!admission_ || admission_->endpoint() != guest_.endpoint) {
      admission_.emplace(services_.monitor, *this, guest_.endpoint);
    }
    guest_.last_grant = admission_->current();
    return guest_.last_grant.get();
  }

  void await_first_words() {
    if (guest_.channel->input_ended()) return admit_opaque();
    const bool is_web_port = guest_.endpoint.port == 80 || guest_.endpoint.port == 443;
    if (!reached(accepted_ + (is_web_port ? kSilenceOnWebPorts : kSilenceElsewhere))) return;
    const Grant* opaque = grant();
    if (opaque == nullptr || !opaque->allowed()) return;

    if (guest_.channel->input().empty()) {
      if (origin_speaks_first()) relay();
      return;
    }
    if (!first_byte_seen_) first_byte_seen_ = now();
    if (reached(*first_byte_seen_ + kUnfinishedLineTime)) relay();
  }

  // A failure to connect counts too: the relay reports it.
  bool origin_speaks_first() {
    if (!early_dial_) early_dial_ = std::make_unique<Dial>(services_.monitor, *this, guest_.endpoint);
    Channel* origin = early_dial_->channel();
    if (origin == nullptr) return early_dial_->failure().has_value();
    origin->receive();
    return !origin->input().empty() || origin->input_ended();
  }

  void admit_opaque() {
    const Grant* opaque = grant();
    if (opaque == nullptr) return;
    if (opaque->allowed()) return relay();
    refuse(opaque->verdict.rule, opaque->verdict.reason);
  }

  void admit_tls(const Opening& hello) {
    guest_.endpoint.traffic = Traffic::tls;
    guest_.endpoint.name = hello.server_name;
    const Grant* named = grant();
    if (named == nullptr) return;
    if (named->verdict.handling == Handling::relay) return relay();
    if (!named->allowed() && !named->verdict.explains)
      return refuse(named->verdict.rule, named->verdict.reason);
    // A refused connection is terminated too, so that each request on it can be told why.
    early_dial_.reset();
    guest_.channel->start_tls(services_.tls.accept_guest(guest_.endpoint, hello.prefers_http1));
    wake();
  }

  void await_handshake() {
    const Channel& channel = *guest_.channel;
    if (channel.tls()->established()) return serve_intercepted();
    if (!channel.input_ended()) return;
    guest_.channel->flush();  // the alert
    if (!guest_.last_grant->allowed()) {
      return refuse(guest_.last_grant->verdict.rule, guest_.last_grant->verdict.reason);
    }
    refuse("tls",
           cat("the guest gave up the handshake (", channel.error().empty() ? "closed" : channel.error(),
               "); a client that pins certificates needs no_intercept"));
  }

  void serve_intercepted() {
    if (!guest_.last_grant->allowed()) {
      const gateway::Verdict& verdict = guest_.last_grant->verdict;
      guest_.refusal.reset(new DeferredAudit{services_.monitor, refusal(verdict.rule, verdict.reason)});
    }
    pass_to(guest_.channel->tls()->chose_http2() ? serve_http2 : serve_http1);
  }

  void give_up() {
    const Grant* last = guest_.last_grant.get();
    if (last != nullptr && !last->allowed()) return refuse(last->verdict.rule, last->verdict.reason);
    // Both sides may stay silent on a connection that is allowed as it is.
    if (early_dial_ && guest_.channel->input().empty()) return relay();
    refuse("limit", cat("no handshake within ", kHandshakeTime.count(), " s"));
  }

  AuditRecord refusal(const std::string& rule, const std::string& reason) const {
    return {.endpoint = guest_.endpoint, .rule = rule, .reason = reason};
  }

  void refuse(const std::string& rule, const std::string& reason) {
    services_.monitor.audit(refusal(rule, reason));
    if (guest_.channel->tls() == nullptr) guest_.channel->reset_on_close();
    finish();
  }

  void relay() {
    // A dial that is still under way would wake this task, which is about to end.
    if (early_dial_ && early_dial_->channel() == nullptr && !early_dial_->failure()) early_dial_.reset();
    start_relay(services_, std::move(guest_), std::move(early_dial_));
    finish();
  }

  void pass_to(void (*serve)(Services&, GuestConnection)) {
    serve(services_, std::move(guest_));
    finish();
  }

  Services& services_;
  GuestConnection guest_;
  Instant accepted_ = now();
  std::optional<Instant> first_byte_seen_;
  std::optional<Admission> admission_;
  std::unique_ptr<Dial> early_dial_;
};

// TPROXY leaves the address that the guest dialled as the socket's own.
Endpoint original_destination(int socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  check(getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "read", "a connection's address");
  return {.address = ntohl(address.sin_addr.s_addr), .port = ntohs(address.sin_port)};
}

class Listener final : public Task {
 public:
  Listener(Services& services, int socket, Quota& connections)
      : Task(services.loop),
        services_(services),
        connections_(connections),
        socket_(socket),
        watch_(*this, socket) {}

 private:
  void run() override {
    Fd socket(accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket) {
      wake();
      try {
        take(std::move(socket));
      } catch (const Error& error) {
        report(error.what());  // costs this connection, and not the listener
      }
    } else if (errno != EAGAIN) {
      reached(now() + 50ms);  // out of descriptors or memory, and no event says when that ends
    }
  }

  void take(Fd socket) {
    const Endpoint endpoint = original_destination(socket.get());
    Quota::Ticket ticket = connections_.take();
    if (!ticket) ticket = reclaim_connection(services_);
    if (ticket) {
      loop().spawn<Intake>(services_, std::move(socket), endpoint, std::move(ticket));
    } else {
      services_.monitor.audit({.endpoint = endpoint,
                               .rule = "limit",
                               .reason = cat("over ", kMaxConnections, " open connections")});
    }
  }

  Services& services_;
  Quota& connections_;
  int socket_;
  Watch watch_;
};

}  // namespace

void accept_connections(Services& services, int listener, Quota& connections) {
  set_nonblocking(listener);
  tune_socket(listener);
  services.loop.spawn<Listener>(services, listener, connections);
}

}  // namespace space::front

#include "front/guest_ports.h"

#include "agent_wire/relay.h"
#include "api_wire/failure.h"
#include "common/rollback.h"
#include "common/text.h"
#include "front/guest.h"
#include "front/splice.h"
#include "front/task.h"

namespace space::api {
namespace {

Credentials credentials_of(const Call& call, const PortRequest& request) {
  return {request.token, call.visitor().is_local ? call.http().fd() : -1};
}

// A page could read the token in its own URL, so a browser is sent on without it.
void trade_token_for_cookie(Call& call, const PortRequest& request) {
  call.server().root.ask("pass", Json::object({{"sandbox", request.sandbox}}), {request.token});
  const bool is_secure = call.visitor().is_encrypted;
  call.add_header("Set-Cookie", cat(cookie_name(is_secure), '=', request.token,
                                    "; Path=/; HttpOnly; SameSite=Lax", is_secure ? "; Secure" : ""));
  call.add_header("Location", cat("//", request.forwarded.authority, request.forwarded.target));
  call.reply(303, "text/plain", {});
}

// A plain socket to the guest's port. It ends when a snapshot cuts the connection.
class Tunnel {
 public:
  Tunnel(const Call& call, const PortRequest& request)
      : client_(std::make_shared<FrontPassage>(call.server(), credentials_of(call, request)),
                Json::object({{"sandbox", request.sandbox}, {"wake", true}, {"port", request.port}})),
        sandbox_(client_.watch()),
        agent_(sandbox_->dial(RootSide::kPatience)),
        task_(ends_.second.get(), [this] { carry(); }) {}

  Fd take_socket() { return std::move(ends_.first); }
  bool was_cut() const { return was_cut_; }
  const Ingress& ingress() const { return *client_.record().ingress; }

 private:
  void carry() {
    const Rollback end([&] { shutdown(ends_.second.get(), SHUT_RDWR); });
    Rollback cut([&] { was_cut_ = true; });
    Channel channel(agent_);
    relay(ends_.second, channel, [&](PollSet& set) {
      if (sandbox_->interrupted()) throw Disconnected();
      sandbox_->watch(set);
      set.add(ends_.second.get(), 0, [] { throw Disconnected(); });
    });
    cut.commit();
  }

  ServedClient client_;
  std::unique_ptr<SandboxWatch> sandbox_;
  Fd agent_;
  std::pair<Fd, Fd> ends_ = make_socket_pair();
  std::atomic<bool> was_cut_ = false;
  Task task_;
};

Request as_the_guest_gets_it(const PortRequest& request, std::string host) {
  constexpr std::string_view kPort = "{port}";
  Request sent = request.forwarded;
  if (host.empty()) return sent;
  if (const std::size_t at = host.find(kPort); at != std::string::npos)
    host.replace(at, kPort.size(), cat(request.port));
  remove_header(sent.headers, "x-forwarded-host");
  sent.headers.push_back({"X-Forwarded-Host", std::exchange(sent.authority, host)});
  return sent;
}

void send_body(Call& call, HttpStream& guest) {
  Rollback broken([&] { shutdown(guest.fd(), SHUT_WR); });
  for (std::string_view piece; !(piece = call.read_piece()).empty();)
    guest.write_piece(piece, Deadline::never());
  guest.end_body(Deadline::never());
  broken.commit();
}

Response read_response(HttpStream& guest, const PortRequest& request) {
  const Request& sent = request.forwarded;
  try {
    for (const Deadline deadline = Call::kLongestStall;;) {
      Http1Head head = guest.read_head(
          sent.method == "HEAD" ? Http1Parser::Expect::response_to_head : Http1Parser::Expect::response,
          deadline);
      Response response{head.status, std::move(head.reason), std::move(head.headers), head.content_length};
      if (response.status == 101 && !sent.is_websocket)
        throw Error(Exit::failed, {}, "it switched protocols unasked");
      strip_hop_headers(response.headers);
      std::erase_if(response.headers, [](const Header& header) {
        return same_text(header.name, "set-cookie") && header.value.find(kTokenName) != std::string::npos;
      });
      if (!response.is_interim()) return response;
    }
  } catch (const Error& error) {
    throw StatusError(502, Error(Exit::conflict, cat("port ", request.port),
                                 cat("gave no answer in HTTP: ", error.what())));
  }
}

}  // namespace

void serve_port(Call& call, const PortRequest& request) {
  const Request& forwarded = request.forwarded;
  if (request.token_in_url && request.by_host && forwarded.method == "GET" && !forwarded.is_websocket)
    return trade_token_for_cookie(call, request);

  Tunnel tunnel(call, request);
  HttpStream guest(tunnel.take_socket());
  guest.give_up_with(call.http().fd());
  guest.write_head(as_the_guest_gets_it(request, tunnel.ingress().host));
  guest.flush(Call::kLongestStall);
  const Rollback wait_as_usual([&] { call.http().give_up_with(-1); });
  std::optional<Task> sender;
  if (forwarded.has_body) {
    call.invite_body();
    call.http().give_up_with(guest.fd());
    sender.emplace(guest.fd(), [&] { send_body(call, guest); });
  }

  Response response = read_response(guest, request);
  if (!request.by_host) {
    // It shares the API's origin, so no browser may keep it or run it there.
    response.headers.insert(response.headers.end(),
                            {{"Content-Security-Policy", "sandbox"}, {"Vary", "Space-Sandbox, Space-Port"}});
  }
  const bool is_upgrade = response.status == 101;
  call.begin(std::move(response));
  if (is_upgrade) {
    auto [outer, from_client] = call.release();
    auto [inner, from_guest] = guest.release();
    return splice({outer.get(), std::move(from_client)}, {inner.get(), std::move(from_guest)});
  }
  call.write({});
  for (std::string_view piece; !(piece = guest.read_piece(Deadline::never())).empty();) call.write(piece);
  if (tunnel.was_cut() && guest.ended_by_close()) throw Disconnected();
}

}  // namespace space::api

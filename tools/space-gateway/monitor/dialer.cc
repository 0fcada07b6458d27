#include "monitor/dialer.h"

#include <arpa/nameser.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/error.h"
#include "common/text.h"
#include "monitor/programs.h"
#include "os/process.h"
#include "os/unix_socket.h"
#include "sandbox/netns.h"

namespace space {
namespace {

constexpr std::size_t kMaxAttempts = 1024;
constexpr auto kTimeout = 30s;
// For an address that has others waiting behind it: time for three SYNs.
constexpr auto kTurnTimeout = 5s;
constexpr std::size_t kMaxResponseBytes = 16 * 1024;
constexpr std::string_view kEndOfHead = "\r\n\r\n";

int pending_error(const Fd& socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) < 0 ? errno : error;
}

// Appends to `head`, and leaves whatever follows the empty line in the socket: it is the origin's.
// Returns false if the connection has ended.
bool read_head(const Fd& socket, std::string& head) {
  std::array<char, 1024> buffer;
  const ssize_t peeked = recv(socket.get(), buffer.data(), buffer.size(), MSG_PEEK);
  if (peeked <= 0) return peeked < 0 && errno == EAGAIN;
  const std::size_t before = head.size();
  head.append(buffer.data(), static_cast<std::size_t>(peeked));
  if (const std::size_t end = head.find(kEndOfHead); end != std::string::npos)
    head.resize(end + kEndOfHead.size());
  return recv(socket.get(), buffer.data(), head.size() - before, 0) > 0;
}

void dial_link(const Link& link, const Dialer::Done& done) {
  Fd socket;
  try {
    auto [ours, theirs] = make_socket_pair();
    if (run({.argv = {path_of(Program::link), link.sandbox, cat(link.its_port)},
             .fds = {{STDIN_FILENO, theirs.get()}}}) != 0)
      throw Error(Exit::failed, {}, "its process did not start");
    socket = std::move(ours);
  } catch (const Error& error) {
    return done({}, cat("cannot connect to the linked sandbox: ", error.what()));
  }
  done(std::move(socket), {});
}

}  // namespace

void Dialer::dial(Route route, Done done) {
  if (route.link) return dial_link(*route.link, done);
  if (attempts_.size() >= kMaxAttempts) return done({}, "too many connections are being made at once");
  const Id id = ++last_id_;
  Attempt& attempt = attempts_.emplace(id, Attempt{std::move(route), std::move(done)}).first->second;
  attempt.timeout = loop_.after(kTimeout, [this, id] { finish(id, "timed out"); });
  if (attempt.route.proxy) return find_proxy(id);
  for (const IpAddress& address : attempt.route.addresses)
    attempt.untried.push_back({address, attempt.route.port});
  try_next(id, {});
}

void Dialer::find_proxy(Id id) {
  const Proxy proxy = *attempts_.at(id).route.proxy;
  const auto connect = [this, id, port = proxy.port](const std::vector<IpAddress>& addresses) {
    if (!attempts_.contains(id)) return;
    for (const IpAddress& address : addresses) attempts_.at(id).untried.push_back({address, port});
    try_next(id, "its name does not resolve");
  };
  if (const auto address = IpAddress::parse(proxy.host)) return connect({*address});
  (uplink_ ? host_resolver_ : resolver_).look_up(proxy.host, ns_t_a, kTimeout, [connect](const Found& found) {
    connect(found.addresses);
  });
}

void Dialer::try_next(Id id, std::string reason) {
  Attempt& attempt = attempts_.at(id);
  attempt.watch.reset();
  attempt.turn_timeout.reset();
  const Fd none;
  while (!attempt.untried.empty()) {
    const Hop hop = attempt.untried.front();
    attempt.untried.pop_front();
    try {
      attempt.socket = made_in(attempt.route.from_host ? none : uplink_, [&] {
        return (hop.by_nat64 ? start_nat64_stream : start_stream)(hop.address, hop.port);
      });
      attempt.watch = loop_.watch(attempt.socket.get(), EPOLLOUT, [this, id] { on_connected(id); });
      if (!attempt.untried.empty())
        attempt.turn_timeout = loop_.after(kTurnTimeout, [this, id] { try_next(id, "timed out"); });
      return;
    } catch (const Error& error) {
      if (!hop.by_nat64) reason = std::strerror(error.system_error());
      // On a host without IPv4, that is the way to it. RFC 6052 forbids it for private addresses.
      if (error.system_error() == ENETUNREACH && hop.address.is_v4() && !hop.by_nat64 &&
          !is_private(hop.address))
        attempt.untried.push_back({hop.address, hop.port, true});
    }
  }
  finish(id, reason);
}

void Dialer::on_connected(Id id) {
  Attempt& attempt = attempts_.at(id);
  if (const int error = pending_error(attempt.socket); error != 0) return try_next(id, std::strerror(error));
  attempt.turn_timeout.reset();
  if (!attempt.route.proxy) return finish(id, {});
  // It fits the empty buffer of a new socket.
  const std::string request = attempt.route.proxy->connect_request(attempt.route.authority);
  if (send(attempt.socket.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
    return finish(id, "it took no request");
  }
  attempt.watch.reset();
  attempt.watch = loop_.watch(attempt.socket.get(), EPOLLIN, [this, id] { on_proxy_response(id); });
}

void Dialer::on_proxy_response(Id id) {
  Attempt& attempt = attempts_.at(id);
  const bool open = read_head(attempt.socket, attempt.response);
  const bool whole = attempt.response.ends_with(kEndOfHead);
  if (open && !whole && attempt.response.size() < kMaxResponseBytes) return;
  const unsigned status = response_status(attempt.response);
  if (whole && status / 100 == 2) return finish(id, {});
  finish(id, status == 0 ? "it did not answer in HTTP" : cat("it answered CONNECT with ", status));
}

void Dialer::finish(Id id, const std::string& failure) {
  const auto node = attempts_.extract(id);
  Attempt& attempt = node.mapped();
  attempt.watch.reset();
  if (failure.empty()) return attempt.done(std::move(attempt.socket), {});
  attempt.done({}, cat(attempt.route.proxy ? "cannot connect through the host's proxy: " : "cannot connect: ",
                       failure));
}

}  // namespace space

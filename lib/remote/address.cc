#include "remote/address.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <filesystem>

#include "api_wire/failure.h"
#include "common/text.h"
#include "common/units.h"
#include "os/process.h"
#include "os/unix_socket.h"

namespace space {
namespace {

constexpr auto kLongestConnect = 10s;

bool is_loopback(const sockaddr& address) {
  if (address.sa_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
         IN_LOOPBACKNET;
}

// Sets errno if it fails.
Fd try_to_connect(const addrinfo& target, Deadline deadline) {
  Fd tcp(socket(target.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!tcp || (connect(tcp.get(), target.ai_addr, target.ai_addrlen) < 0 && errno != EINPROGRESS)) return {};
  int failure = ETIMEDOUT;
  socklen_t size = sizeof failure;
  if (wait_for(tcp.get(), POLLOUT, deadline)) getsockopt(tcp.get(), SOL_SOCKET, SO_ERROR, &failure, &size);
  const int on = 1;
  setsockopt(tcp.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(tcp.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  errno = failure;
  return failure == 0 ? std::move(tcp) : Fd();
}

Fd connect_tcp(const ServerAddress& server, Deadline deadline) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(server.host.c_str(), server.port.c_str(), &hints, &found))
    throw Unreachable(Error(Exit::failed, server.url, gai_strerror(failure)));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(found, freeaddrinfo);
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    if (!server.has_tls && !is_loopback(*each->ai_addr))
      throw Error(Exit::usage, server.url, "would send the token to another machine in the clear",
                  "use https://");
    if (Fd tcp = try_to_connect(*each, deadline.earlier(kLongestConnect))) return tcp;
  }
  throw Unreachable(Error::from_errno("connect", server.url));
}

// OpenSSL takes longer to load than a command to run, so only the helper has it.
Fd through_tls(const Fd& tcp, const ServerAddress& server) {
  auto [ours, theirs] = make_socket_pair();
  Pipe verdict = make_pipe();
  run({.argv = {helper_path("space-tls"), server.host},
       .fds = {{3, tcp.get()}, {4, theirs.get()}, {5, verdict.write.get()}},
       .detach = true});
  verdict.write.reset();
  const std::string said = read_all(verdict.read.get(), 64 * kKiB);
  if (said != "ok") throw Unreachable(Error(Exit::failed, server.url, said.empty() ? "TLS failed" : said));
  return std::move(ours);
}

Fd connect_locally(const ServerAddress& server) {
  try {
    return connect_unix(server.socket_path);
  } catch (const Error& error) {
    if (error.system_error() != EACCES)
      throw Unreachable(Error(Exit::failed, {}, error, "is `space serve` running?"));
    throw Error(Exit::unsupported, server.socket_path, "only root and the members of its group may connect",
                "sudo usermod -aG space $USER, and log in again");
  }
}

}  // namespace

ServerAddress ServerAddress::parse(std::string_view url) {
  ServerAddress address{.url = std::string(trim(url))};
  const std::string scheme = lower_case(address.url.substr(0, address.url.find(':')));
  std::string rest = address.url.substr(std::min(address.url.size(), scheme.size() + 1));
  if (scheme == "unix" && !rest.empty()) {
    address.socket_path = std::filesystem::absolute(rest).lexically_normal();
    return address;
  }
  if (rest.ends_with('/')) rest.pop_back();
  address.has_tls = scheme == "https";
  if ((scheme != "http" && !address.has_tls) || !rest.starts_with("//") || rest.size() == 2 ||
      rest.find_first_of("/?#@ \r\n", 2) != std::string::npos)
    throw Error(Exit::usage, "SPACE_URL", "expected https://HOST:PORT or unix:PATH");
  address.host = address.authority = rest.substr(2);
  address.port = address.has_tls ? "443" : "80";
  if (const std::size_t colon = address.host.rfind(':');
      colon != std::string::npos && !address.host.ends_with(']')) {
    address.port = cat(parse_count(address.host.substr(colon + 1), "SPACE_URL's port", 1, UINT16_MAX));
    address.host.resize(colon);
  }
  if (address.host.starts_with('[') && address.host.ends_with(']'))
    address.host = address.host.substr(1, address.host.size() - 2);
  return address;
}

Fd ServerAddress::connect(Deadline deadline) const {
  if (!socket_path.empty()) return connect_locally(*this);
  Fd tcp = connect_tcp(*this, deadline);
  return has_tls ? through_tls(tcp, *this) : std::move(tcp);
}

}  // namespace space

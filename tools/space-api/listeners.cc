#include "space-api/listeners.h"

#include <grp.h>
#include <netdb.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/environment.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "common/units.h"
#include "os/unix_socket.h"

namespace space::api {
namespace {

constexpr int kFirstPassedFd = 3;

// Empty for any other socket.
std::string unix_name(const Fd& socket) {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  if (getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) < 0 ||
      address.sun_family != AF_UNIX)
    return {};
  return {address.sun_path, std::min<std::size_t>(size, sizeof address) - offsetof(sockaddr_un, sun_path)};
}

template <typename Value>
Value socket_option(const Fd& socket, int name) {
  Value value{};
  socklen_t size = sizeof value;
  check(getsockopt(socket.get(), SOL_SOCKET, name, &value, &size), "examine a socket");
  return value;
}

void require_unused(const std::string& path) {
  const auto status = status_of(path);
  if (!status) return;
  if (!S_ISSOCK(status->st_mode)) throw Error(Exit::conflict, path, "exists, and is not a socket");
  try {
    connect_unix(path);
  } catch (const Error& error) {
    if (error.system_error() == ECONNREFUSED) return;
  }
  throw Error(Exit::conflict, path, "another server listens there",
              "stop it, or choose an address with --listen");
}

Fd listen_for_group(const std::string& path, const std::optional<std::string>& name) {
  const group* const members = getgrnam(name.value_or("space").c_str());
  if (members == nullptr && name) throw Error(Exit::usage, "--group", "there is no group " + *name);
  if (members == nullptr)
    warn("there is no group `space`, so only root can connect (groupadd --system space)");
  require_unused(path);
  Fd socket = listen_unix(path);
  check(lchown(path.c_str(), 0, members != nullptr ? members->gr_gid : 0), "change the group", path);
  check(chmod(path.c_str(), 0660), "change the mode", path);
  return socket;
}

Fd listen_tcp(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  if (colon == std::string::npos || colon == 0 || address.find('/') != std::string::npos)
    throw Error(Exit::usage, "--listen", "expected HOST:PORT or unix:PATH", "0.0.0.0 is every address");
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string port = cat(parse_count(address.substr(colon + 1), "--listen's port", 0, UINT16_MAX));
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(host.c_str(), port.c_str(), &hints, &found))
    throw Error(Exit::usage, address, gai_strerror(failure));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(found, freeaddrinfo);
  Fd tcp(check(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket", address));
  const int on = 1;
  setsockopt(tcp.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(tcp.get(), found->ai_addr, found->ai_addrlen) < 0)
    throw Error(errno == EADDRINUSE ? Exit::conflict : Exit::usage, {}, Error::from_errno("listen", address));
  check(listen(tcp.get(), SOMAXCONN), "listen", address);
  return tcp;
}

std::string tcp_url(const Fd& socket, bool has_tls) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  check(getsockname(socket.get(), address, &size), "examine a socket");
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string text = address->sa_family == AF_INET6 ? cat('[', host.data(), "]:", port.data())
                                                          : cat(host.data(), ':', port.data());
  if (!has_tls && !text.starts_with("127.") && !text.starts_with("[::1]"))
    throw Error(Exit::usage, text, "an address beyond loopback needs TLS", "give --tls-cert and --tls-key");
  return cat(has_tls ? "https://" : "http://", text);
}

}  // namespace

Listeners::Listeners(const ListenOptions& options) {
  const bool activated = variable("LISTEN_PID") == cat(getpid());
  const auto passed = static_cast<int>(
      activated ? parse_count(variable("LISTEN_FDS").value_or("0"), "LISTEN_FDS", 0, 64) : 0);
  for (int index = 0; index < passed; ++index) add(Fd(kFirstPassedFd + index), options.has_tls);

  std::vector<std::string> addresses = options.addresses;
  if (addresses.empty() && passed == 0) addresses.push_back(cat("unix:", kDefaultSocket));
  for (const std::string& address : addresses) {
    const bool is_unix = lower_case(address).starts_with("unix:") && address.size() > 5;
    const std::string path =
        is_unix ? std::filesystem::absolute(address.substr(5)).lexically_normal().string() : "";
    add(is_unix ? listen_for_group(path, options.group) : listen_tcp(address), options.has_tls, path);
  }
}

void Listeners::add(Fd socket, bool has_tls, const std::string& path) {
  const std::string name = unix_name(socket);
  if (!name.empty()) unix_names_.push_back(name);
  urls_.push_back(name.empty() ? tcp_url(socket, has_tls)
                               : "unix:" + (path.empty() ? name.substr(0, name.find('\0')) : path));
  sockets_.push_back(std::move(socket));
}

// The front chooses the socket. A listener, or a pair that root has made, would have root as its peer.
std::optional<uid_t> Listeners::user_of(const Fd& connection) const {
  if (std::ranges::count(unix_names_, unix_name(connection)) == 0 ||
      socket_option<int>(connection, SO_ACCEPTCONN) != 0)
    return std::nullopt;
  return socket_option<ucred>(connection, SO_PEERCRED).uid;
}

}  // namespace space::api

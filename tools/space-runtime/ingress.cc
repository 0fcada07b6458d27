#include "space-runtime/ingress.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "policy/address.h"
#include "sandbox/netns.h"

namespace space::runtime {
namespace {

constexpr std::size_t kMostPorts = 256;
constexpr const char* kLoopback = "127.0.0.1";

bool is_loopback(const Fd& socket, decltype(&getsockname) get_name) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } address{.v6 = {}};
  socklen_t length = sizeof address;
  if (get_name(socket.get(), &address.any, &length) < 0) return false;
  if (address.any.sa_family == AF_INET) return ntohl(address.v4.sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
  const in6_addr& v6 = address.v6.sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&v6) || (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == IN_LOOPBACKNET);
}

// The guest's word on how a port is bound may be stale, so each connection says where it came from. Only the
// engine can connect from loopback, as it does for a port-forward.
void carry_in(const Client& client, const Fd& tcp, std::uint16_t port) {
  const bool is_local = is_loopback(tcp, getsockname) && is_loopback(tcp, getpeername);
  carry(client, tcp, port, is_local ? Type::connect : Type::connect_outside);
}

const char* any_address() {
  static const bool has_ipv6 = static_cast<bool>(Fd(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)));
  return has_ipv6 ? "[::]" : "0.0.0.0";
}

}  // namespace

Ingress::Ingress(const Client& client)
    : connection_(client, Connection::Probe::silence),
      forwarder_(
          listeners_, [&client](const Fd& tcp, std::uint16_t port) { carry_in(client, tcp, port); },
          kMostConnections) {}

void Ingress::watch(PollSet& set) {
  if (connection_.connect()) connection_.send(Message(Type::listening));
  connection_.watch(set, [this](const Message& message) { note(message.expect(Type::listening)); });
  forwarder_.watch(set);
}

void Ingress::note(const Message& message) {
  news_.emplace();
  for (const Field field : {Field::argument, Field::pattern}) {
    for (const std::string& text : message.all(field)) {
      const auto port = static_cast<std::uint16_t>(parse_count(text, "a port", 1, UINT16_MAX));
      if (news_->size() < kMostPorts)
        news_->push_back({field == Field::pattern ? kLoopback : any_address(), port, port, port, port});
    }
  }
}

void Ingress::advance() {
  connection_.check();
  const bool is_full = forwarder_.connections() >= kMostConnections || (news_ && news_->size() >= kMostPorts);
  if (is_full && !std::exchange(told_of_limit_, true))
    warn(cat("the pod has as many connections (", kMostConnections, ") or ports (", kMostPorts,
             ") as it can; no more come in"));
  if (!news_) return;
  const std::vector<PortMapping> wanted = *std::exchange(news_, {});
  std::erase_if(listeners_, [&](const Listener& each) { return std::ranges::count(wanted, each.port) == 0; });
  for (const PortMapping& port : wanted) {
    try {
      if (std::ranges::count(listeners_, port, &Listener::port) == 0)
        listeners_.push_back(listen_for(port, DualStack::as_the_host_does));
    } catch (const Error& error) {
      warn(cat("port ", port.guest_port, " cannot be reached from outside: ", error.cause()));
    }
  }
}

void Ingress::drain(Deadline deadline) {
  listeners_.clear();
  while (forwarder_.connections() > 0 && !deadline.passed()) {
    PollSet set;
    set.wake_by(deadline);
    forwarder_.watch(set);
    set.run();
  }
}

std::string address_of(const ProcessId& process) {
  const InNetns inside(open_file(cat("/proc/", process.pid, "/ns/net"), O_RDONLY));
  ifaddrs* first = nullptr;
  check(getifaddrs(&first), "list the pod's addresses");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET ||
        (each->ifa_flags & IFF_LOOPBACK) != 0)
      continue;
    return IpAddress::from_v4(ntohl(reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr.s_addr))
        .text();
  }
  return {};
}

void enter_new_netns() {
  check(unshare(CLONE_NEWNET), "make a network namespace");
  const Fd control(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq request{.ifr_ifrn = {"lo"}, .ifr_ifru = {.ifru_flags = IFF_UP}};
  check(ioctl(control.get(), SIOCSIFFLAGS, &request), "bring up", "lo");
}

}  // namespace space::runtime

#include "agent/network.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

// After the C library's headers, whose types they would otherwise define again.
#include <linux/rtnetlink.h>
#include <linux/vm_sockets.h>

#include <cstring>

#include "agent/boot.h"
#include "agent/system_file.h"
#include "agent_wire/link.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

using namespace link_layout;

// For a second address of the guest's link.
constexpr const char* kOutsideLabel = ":pod";

std::string& outside_address() {
  static std::string address;
  return address;
}

Fd make_socket(int family, int type) {
  return Fd(check(socket(family, type | SOCK_CLOEXEC, 0), "make a socket"));
}

template <typename Address>
const sockaddr* generic(const Address& address) {
  return reinterpret_cast<const sockaddr*>(&address);
}

sockaddr_in ipv4(const char* text, std::uint16_t port = 0) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {inet_addr(text)}};
}

void store(sockaddr& field, const sockaddr_in& address) { std::memcpy(&field, &address, sizeof address); }

std::optional<std::string> interface_with(const Mac& mac) {
  const std::string wanted = to_hex({reinterpret_cast<const char*>(mac.data()), mac.size()});
  for (const std::string& name : list_directory("/sys/class/net")) {
    std::string address(trim(read_file(cat("/sys/class/net/", name, "/address"))));
    std::erase(address, ':');
    if (address == wanted) return name;
  }
  return std::nullopt;
}

void bring_up(const std::string& name, const char* address = nullptr,
              unsigned prefix_length = kPrefixLength) {
  const Fd control = make_socket(AF_INET, SOCK_DGRAM);
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  if (address != nullptr) {
    // The link carries IPv4 alone; solicitations would only show up in the host's drop counters.
    const std::string no_ipv6 = cat("/proc/sys/net/ipv6/conf/", name, "/disable_ipv6");
    if (exists(no_ipv6)) write_kernel_file(no_ipv6, "1");
    store(request.ifr_addr, ipv4(address));
    check(ioctl(control.get(), SIOCSIFADDR, &request), "set the address", name);
    store(request.ifr_netmask, {.sin_family = AF_INET, .sin_addr = {htonl(~0U << (32U - prefix_length))}});
    check(ioctl(control.get(), SIOCSIFNETMASK, &request), "set the mask", name);
  }
  check(ioctl(control.get(), SIOCGIFFLAGS, &request), "examine", name);
  request.ifr_flags |= IFF_UP;
  check(ioctl(control.get(), SIOCSIFFLAGS, &request), "bring up", name);
}

void add_default_route() {
  rtentry route{};
  store(route.rt_dst, ipv4("0.0.0.0"));
  store(route.rt_genmask, ipv4("0.0.0.0"));
  store(route.rt_gateway, ipv4(kGatewayAddress));
  route.rt_flags = RTF_UP | RTF_GATEWAY;
  check(ioctl(make_socket(AF_INET, SOCK_DGRAM).get(), SIOCADDRT, &route), "add the default route");
}

// The one thing here that has no ioctl. `netlink` belongs to the namespace that the interface is in.
void move_into_our_namespace(const Fd& netlink, unsigned index) {
  struct {
    nlmsghdr header;
    ifinfomsg link;
    rtattr attribute;
    pid_t pid;
  } request{.header = {.nlmsg_len = sizeof request,
                       .nlmsg_type = RTM_SETLINK,
                       .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK},
            .link = {.ifi_index = static_cast<int>(index)},
            .attribute = {.rta_len = RTA_LENGTH(sizeof(pid_t)), .rta_type = IFLA_NET_NS_PID},
            .pid = getpid()};
  struct {
    nlmsghdr header;
    nlmsgerr result;
  } answer{};
  check(send(netlink.get(), &request, sizeof request, 0), "move the agent's link");
  check(recv(netlink.get(), &answer, sizeof answer, 0), "move the agent's link");
  if (answer.result.error != 0) throw Error::from_errno("move the agent's link", {}, -answer.result.error);
}

template <typename Address>
Fd listen_on(int family, const Address& address) {
  Fd listener = make_socket(family, SOCK_STREAM | SOCK_NONBLOCK);
  check(bind(listener.get(), generic(address), sizeof address), "bind the agent's port");
  check(listen(listener.get(), SOMAXCONN), "listen");
  return listener;
}

// The socket alone keeps its namespace alive, so nothing in /proc leads there.
Fd listen_on_private_link() {
  const auto name = interface_with(kAgentGuestMac);
  if (!name) throw Error(Exit::failed, {}, "the VM has no link for the agent");
  const unsigned index = if_nametoindex(name->c_str());
  const Fd netlink = make_socket(AF_NETLINK, SOCK_RAW);
  const Fd guest_namespace = open_file("/proc/self/ns/net", O_RDONLY);
  check(unshare(CLONE_NEWNET), "make a network namespace");
  move_into_our_namespace(netlink, index);
  bring_up(*name, kAgentGuestAddress);
  Fd listener = listen_on(AF_INET, ipv4(kAgentGuestAddress, kAgentPort));
  const int on = 1;  // accepted sockets inherit it
  check(setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "set TCP_NODELAY");
  check(setns(guest_namespace.get(), CLONE_NEWNET), "return to the guest's namespace");
  return listener;
}

template <typename Address>
Fd try_connect(int family, const Address& address) {
  Fd connection(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!connection || connect(connection.get(), generic(address), sizeof address) < 0) return {};
  const int on = 1;
  setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return connection;
}

}  // namespace

void configure_network() {
  bring_up("lo");
  if (const auto name = interface_with(kGuestMac)) {
    bring_up(*name, kGuestAddress);
    add_default_route();
  }
  attempt([] { write_system_file("/etc/resolv.conf", cat("nameserver ", kGatewayAddress, '\n')); });
}

Fd listen_for_host() {
  const std::string command_line = read_file("/proc/cmdline");
  if (command_line.find("space.channel=tcp") != std::string::npos) return listen_on_private_link();
  if (command_line.find("space.channel=vsock") == std::string::npos) {
    throw Error(Exit::failed, {}, "the kernel's command line names no space.channel");
  }
  return listen_on(AF_VSOCK,
                   sockaddr_vm{.svm_family = AF_VSOCK, .svm_port = kAgentPort, .svm_cid = VMADDR_CID_ANY});
}

Fd accept_host(const Fd& listener) {
  union {
    sockaddr any;
    sockaddr_vm vsock;
    sockaddr_in tcp;
  } peer{};
  socklen_t length = sizeof peer;
  Fd connection(accept4(listener.get(), &peer.any, &length, SOCK_CLOEXEC | SOCK_NONBLOCK));
  const bool from_host = peer.any.sa_family == AF_VSOCK
                             ? peer.vsock.svm_cid == VMADDR_CID_HOST
                             : peer.tcp.sin_addr.s_addr == inet_addr(kAgentHostAddress);
  return from_host ? std::move(connection) : Fd();
}

void take_outside_address(const std::string& address) {
  if (address == outside_address()) return;
  bring_up(interface_with(kGuestMac).value() + kOutsideLabel, address.c_str(), 32);
  outside_address() = address;
}

Fd connect_from_outside(std::uint16_t port) {
  Fd connection = try_connect(AF_INET, ipv4(kGuestAddress, port));
  if (!connection && !outside_address().empty())
    connection = try_connect(AF_INET, ipv4(outside_address().c_str(), port));
  if (!connection) throw Error(Exit::not_found, {}, cat("nothing listens on port ", port));
  return connection;
}

Fd connect_to_port(std::uint16_t port) {
  Fd connection = try_connect(AF_INET, ipv4("127.0.0.1", port));
  // A server that was told "localhost" may have bound ::1 alone; one told the hostname, 127.0.1.1.
  const sockaddr_in6 loopback6{
      .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  if (!connection) connection = try_connect(AF_INET6, loopback6);
  if (!connection) connection = try_connect(AF_INET, ipv4("127.0.1.1", port));
  return connection ? std::move(connection) : connect_from_outside(port);
}

}  // namespace space::agent

#include "monitor/udp_relay.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/error.h"
#include "net/steering.h"
#include "sandbox/netns.h"

namespace space {
namespace {

constexpr std::size_t kMaxFlows = 256;
constexpr std::chrono::milliseconds kIdleLimit = 120s;

using Datagram = std::array<char, 65536>;

// An ICMP error quotes the headers of the packet that caused it, by which the guest finds the socket.
struct Unreachable {
  icmphdr icmp;
  iphdr ip;
  udphdr udp;
};

std::uint16_t checksum(const void* data, std::size_t size) {
  std::array<std::uint16_t, sizeof(Unreachable) / 2> words{};
  std::memcpy(words.data(), data, size);
  std::uint32_t sum = 0;
  for (const std::uint16_t word : words) sum += word;
  while (sum > 0xffff) sum = (sum & 0xffffU) + (sum >> 16U);
  return static_cast<std::uint16_t>(~sum);
}

Unreachable unreachable(const sockaddr_in& guest, const sockaddr_in& origin) {
  Unreachable message{};
  message.icmp.type = ICMP_DEST_UNREACH;
  message.icmp.code = ICMP_PORT_UNREACH;
  message.ip = {.ihl = sizeof(iphdr) / 4,
                .version = IPVERSION,
                .tot_len = htons(sizeof(iphdr) + sizeof(udphdr)),
                .ttl = IPDEFTTL,
                .protocol = IPPROTO_UDP,
                .saddr = guest.sin_addr.s_addr,
                .daddr = origin.sin_addr.s_addr};
  message.ip.check = checksum(&message.ip, sizeof message.ip);
  message.udp.source = guest.sin_port;
  message.udp.dest = origin.sin_port;
  message.udp.len = htons(sizeof(udphdr));
  message.icmp.checksum = checksum(&message, sizeof message);
  return message;
}

}  // namespace

UdpRelay::UdpRelay(EventLoop& loop, const Fd& netns, Judge& judge, AuditLog& audit,
                   std::function<void()> on_traffic)
    : loop_(loop), netns_(netns), judge_(judge), audit_(audit), on_traffic_(std::move(on_traffic)) {
  const InNetns inside(netns_);
  listener_ = bind_transparent(SOCK_DGRAM, {kDivertAddress, kDivertPort});
  enable_option(listener_, SOL_IP, IP_RECVORIGDSTADDR);
  watch_ = loop_.watch(listener_.get(), EPOLLIN, [this] { take_first_datagram(); });
}

Decision UdpRelay::decide(const Ends& ends) {
  return judge_.decide({.transport = Transport::udp,
                        .address = IpAddress::from_v4(ends.origin.address),
                        .port = ends.origin.port});
}

AuditEntry UdpRelay::describe(const Ends& ends, const Decision& decision) {
  AuditEntry entry("datagram");
  entry.set("decision", decision.allowed ? "allow" : "deny")
      .set("rule", decision.rule)
      .set("protocol", "udp");
  entry.set("address", IpAddress::from_v4(ends.origin.address).text()).set("port", ends.origin.port);
  entry.set("reason", decision.reason);
  return entry;
}

void UdpRelay::take_first_datagram() {
  Datagram payload;
  sockaddr_in guest{};
  sockaddr_in origin{};
  iovec part{payload.data(), payload.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof origin)> control{};
  msghdr message{&guest, sizeof guest, &part, 1, control.data(), control.size(), 0};
  const ssize_t size = recvmsg(listener_.get(), &message, 0);
  const cmsghdr* destination = size < 0 ? nullptr : CMSG_FIRSTHDR(&message);
  if (destination == nullptr || destination->cmsg_type != IP_ORIGDSTADDR) return;
  std::memcpy(&origin, CMSG_DATA(destination), sizeof origin);

  const Ends ends{SocketAddress::from(guest), SocketAddress::from(origin)};
  if (!relays_.contains(ends) && !admit(ends)) return tell_guest_unreachable(ends);
  Relay& relay = relays_.at(ends);
  if (send(relay.origin.get(), payload.data(), static_cast<std::size_t>(size), 0) == size) {
    relay.bytes_sent += static_cast<std::uint64_t>(size);
  }
  on_traffic_();
}

bool UdpRelay::admit(const Ends& ends) {
  Decision decision = decide(ends);
  try {
    if (decision.allowed) open(ends, decision.rule);
  } catch (const Error& error) {
    decision.reason = error.what();
  }
  const bool opened = relays_.contains(ends);
  // A stream of refused datagrams makes one entry a second, not one each.
  if (opened || std::exchange(last_refused_, ends.origin) != ends.origin || refusal_is_old_.passed()) {
    audit_.add(describe(ends, decision));
    refusal_is_old_ = 1s;
  }
  return opened;
}

void UdpRelay::open(const Ends& ends, const std::string& rule) {
  if (relays_.size() >= kMaxFlows) {
    close(std::ranges::min_element(relays_, {}, [](const auto& entry) {
            return entry.second.last_use;
          })->first);
  }
  Relay made{.rule = rule,
             .origin = made_in(judge_.uplink(), [] { return make_socket(SOCK_DGRAM); }),
             .last_use = Deadline::Clock::now()};
  start_connect(made.origin, ends.origin);
  {
    const InNetns inside(netns_);
    made.guest = bind_transparent(SOCK_DGRAM, ends.origin);
  }
  start_connect(made.guest, ends.guest);
  Relay& relay = relays_.emplace(ends, std::move(made)).first->second;
  relay.guest_watch = loop_.watch(relay.guest.get(), EPOLLIN, [this, &relay] {
    pass(relay, relay.guest, relay.origin, relay.bytes_sent);
  });
  relay.origin_watch = loop_.watch(relay.origin.get(), EPOLLIN, [this, &relay] {
    pass(relay, relay.origin, relay.guest, relay.bytes_received);
  });
  close_when_idle(ends);
}

// What cannot be sent at once is dropped, as a router would.
void UdpRelay::pass(Relay& relay, const Fd& from, const Fd& to, std::uint64_t& total) {
  Datagram payload;
  const ssize_t size = recv(from.get(), payload.data(), payload.size(), 0);
  if (size < 0 || send(to.get(), payload.data(), static_cast<std::size_t>(size), 0) < 0) return;
  total += static_cast<std::uint64_t>(size);
  relay.last_use = Deadline::Clock::now();
  on_traffic_();
}

void UdpRelay::close_when_idle(const Ends& ends) {
  Relay& relay = relays_.at(ends);
  const Deadline idle = relay.last_use + kIdleLimit - Deadline::Clock::now();
  if (idle.passed()) return close(ends);
  relay.idle_timer = loop_.after(idle.remaining(), [this, ends] { close_when_idle(ends); });
}

void UdpRelay::close(Ends ends) {
  const auto node = relays_.extract(ends);
  const Relay& relay = node.mapped();
  audit_.add(describe(ends, {.allowed = true, .rule = relay.rule})
                 .set("bytes_sent", relay.bytes_sent)
                 .set("bytes_received", relay.bytes_received));
}

void UdpRelay::review() {
  for (auto next = relays_.begin(); next != relays_.end();) {
    const Ends ends = (next++)->first;
    if (!decide(ends).allowed) close(ends);
  }
}

void UdpRelay::close_all() {
  watch_.reset();
  while (!relays_.empty()) close(relays_.begin()->first);
}

// A courtesy: without it the guest waits for its own timeout.
void UdpRelay::tell_guest_unreachable(const Ends& ends) const {
  const sockaddr_in guest = ends.guest.wire();
  const Unreachable message = unreachable(guest, ends.origin.wire());
  const InNetns inside(netns_);
  const Fd raw(socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_ICMP));
  sendto(raw.get(), &message, sizeof message, 0, reinterpret_cast<const sockaddr*>(&guest), sizeof guest);
}

}  // namespace space

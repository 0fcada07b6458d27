#include "net/netlink.h"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/netfilter/nfnetlink.h>

#include <array>

#include "common/error.h"

namespace space {
namespace {

// No message of ours comes near this, and no reply that we ask for near the second.
constexpr std::size_t kMaxRequestBytes = 4096;
constexpr std::size_t kMaxReplyBytes = 16384;

nlmsghdr* message_at(std::vector<char>& queue, std::size_t offset) {
  return reinterpret_cast<nlmsghdr*>(queue.data() + offset);
}

void put_nfgenmsg(nlmsghdr* message, std::uint8_t family, std::uint16_t resource) {
  *static_cast<nfgenmsg*>(mnl_nlmsg_put_extra_header(message, sizeof(nfgenmsg))) = {
      .nfgen_family = family, .version = NFNETLINK_V0, .res_id = htons(resource)};
}

}  // namespace

Netlink::Netlink(int bus)
    : socket_(check(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, bus), "open netlink")) {
  const int on = 1;
  check(setsockopt(fd(), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof on), "configure netlink");
}

nlmsghdr* Netlink::append(std::uint16_t type, std::uint16_t flags) {
  if (!queue_.empty()) last_offset_ += NLMSG_ALIGN(message_at(queue_, last_offset_)->nlmsg_len);
  queue_.resize(last_offset_ + kMaxRequestBytes);
  nlmsghdr* message = mnl_nlmsg_put_header(queue_.data() + last_offset_);
  message->nlmsg_type = type;
  message->nlmsg_flags = NLM_F_REQUEST | flags;
  message->nlmsg_seq = ++sequence_;
  return message;
}

nlmsghdr* Netlink::request(std::uint16_t type, std::uint16_t flags) {
  ++unacknowledged_;
  return append(type, flags | NLM_F_ACK);
}

nlmsghdr* Netlink::nfnetlink_request(std::uint8_t subsystem, std::uint8_t type, std::uint8_t family,
                                     std::uint16_t flags, std::uint16_t resource) {
  nlmsghdr* message = request(static_cast<std::uint16_t>(subsystem << 8U | type), flags);
  put_nfgenmsg(message, family, resource);
  return message;
}

void Netlink::mark_batch(std::uint16_t type) {
  put_nfgenmsg(append(type, 0), AF_UNSPEC, NFNL_SUBSYS_NFTABLES);
}
void Netlink::begin_batch() { mark_batch(NFNL_MSG_BATCH_BEGIN); }
void Netlink::end_batch() { mark_batch(NFNL_MSG_BATCH_END); }

void Netlink::commit(std::string_view operation, const Reader& read) {
  std::vector<char> queue = std::exchange(queue_, {});
  const std::size_t last = std::exchange(last_offset_, 0);
  int waiting = std::exchange(unacknowledged_, 0);
  check(send(fd(), queue.data(), last + message_at(queue, last)->nlmsg_len, 0), operation);

  // The kernel works inside send(), so every answer is there already.
  alignas(nlmsghdr) std::array<char, kMaxReplyBytes> buffer;
  while (waiting > 0) {
    auto left = static_cast<int>(check(recv(fd(), buffer.data(), buffer.size(), 0), operation));
    for (const auto* reply = reinterpret_cast<const nlmsghdr*>(buffer.data()); mnl_nlmsg_ok(reply, left);
         reply = mnl_nlmsg_next(reply, &left)) {
      if (reply->nlmsg_type != NLMSG_ERROR) {
        if (read) read(*reply);
        continue;
      }
      --waiting;
      if (const int error = static_cast<const nlmsgerr*>(mnl_nlmsg_get_payload(reply))->error; error != 0) {
        discard_input();
        throw Error::from_errno(operation, {}, -error);
      }
    }
  }
}

void Netlink::discard_input() {
  while (recv(fd(), nullptr, 0, MSG_TRUNC) >= 0 || errno == ENOBUFS) {
  }
}

}  // namespace space

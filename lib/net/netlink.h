// Requests to the kernel over netlink.
#pragma once

#include <linux/netlink.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "common/fd.h"

namespace space {

// A socket of the network namespace that the caller is in, and the messages queued for it.
class Netlink {
 public:
  using Reader = std::function<void(const nlmsghdr& reply)>;

  explicit Netlink(int bus);

  // Starts a message, which is valid until the next one. A request asks for an acknowledgement.
  nlmsghdr* request(std::uint16_t type, std::uint16_t flags = 0);
  nlmsghdr* nfnetlink_request(std::uint8_t subsystem, std::uint8_t type, std::uint8_t family,
                              std::uint16_t flags = 0, std::uint16_t resource = 0);
  // nftables applies the requests between these two as one transaction.
  void begin_batch();
  void end_batch();

  // Sends the queue in one write and passes any replies to `read`.
  // Throws "cannot OPERATION" with the errno of the first request that the kernel refused.
  void commit(std::string_view operation, const Reader& read = {});

  // Throws away what the kernel sent unasked, for a caller that only wanted to be woken.
  void discard_input();
  int fd() const { return socket_.get(); }

 private:
  nlmsghdr* append(std::uint16_t type, std::uint16_t flags);
  void mark_batch(std::uint16_t type);

  Fd socket_;
  std::vector<char> queue_;
  std::size_t last_offset_ = 0;
  std::uint32_t sequence_ = 0;
  int unacknowledged_ = 0;
};

}  // namespace space

#pragma once

#include "net/netlink.h"
#include "policy/address.h"

namespace space {

// Asks the kernel, each time, so an address that the host gained a moment ago counts.
class OwnAddresses {
 public:
  // Whether a packet to `address` would be delivered to this host itself. Nothing is sent.
  bool contains(const IpAddress& address);

 private:
  Netlink routes_{NETLINK_ROUTE};
};

}  // namespace space

#include "net/routes.h"

#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#include "common/error.h"

namespace space {
namespace {

// The kernel's answers for no route, and for unreachable, prohibit and blackhole routes.
bool means_no_route(int error) {
  return error == ENETUNREACH || error == EHOSTUNREACH || error == EACCES || error == EINVAL ||
         error == EOPNOTSUPP;
}

}  // namespace

bool OwnAddresses::contains(const IpAddress& address) {
  nlmsghdr* message = routes_.request(RTM_GETROUTE);
  auto* query = static_cast<rtmsg*>(mnl_nlmsg_put_extra_header(message, sizeof(rtmsg)));
  query->rtm_family = address.is_v4() ? AF_INET : AF_INET6;
  query->rtm_dst_len = address.is_v4() ? 32 : 128;
  if (address.is_v4()) {
    mnl_attr_put_u32(message, RTA_DST, htonl(address.v4()));
  } else {
    mnl_attr_put(message, RTA_DST, address.bytes().size(), address.bytes().data());
  }
  bool own = true;
  try {
    routes_.commit("look up a route", [&](const nlmsghdr& reply) {
      own = static_cast<const rtmsg*>(mnl_nlmsg_get_payload(&reply))->rtm_type != RTN_UNICAST;
    });
  } catch (const Error& error) {
    if (!means_no_route(error.system_error())) throw;
    return false;
  }
  return own;
}

}  // namespace space

#include "front/confinement.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>

#include "common/error.h"
#include "confinement/confinement.h"

namespace space::front {
namespace {

constexpr unsigned kDescriptorBits = 13;

// The sockets that the monitor hands over belong to the host's namespace. So there is no connect, which
// with AF_UNSPEC would free one for reuse, no bind or listen, and no send with an address or MSG_FASTOPEN.
void allow_sockets(SystemCallFilter& filter, int dns_socket) {
  for (const int call : {SCMP_SYS(recvfrom), SCMP_SYS(recvmsg), SCMP_SYS(accept4), SCMP_SYS(getsockname),
                         SCMP_SYS(shutdown)}) {
    filter.allow(call);
  }
  filter.allow(SCMP_SYS(sendto), {equals(3, MSG_DONTWAIT | MSG_NOSIGNAL), equals(4, 0)});
  filter.allow(SCMP_SYS(setsockopt), {equals(1, IPPROTO_TCP), equals(2, TCP_NODELAY)});
  filter.allow(SCMP_SYS(setsockopt), {equals(1, SOL_SOCKET), equals(2, SO_KEEPALIVE)});
  filter.allow(SCMP_SYS(setsockopt), {equals(1, SOL_SOCKET), equals(2, SO_LINGER)});

  // A filter cannot see the address inside sendmsg, so that is allowed on one descriptor number, and no
  // other socket may ever take the number: there is no dup, and it cannot be closed. "Not equal" would
  // compare 64 bits where the kernel reads 32, so one of the low bits must differ.
  const auto pinned = static_cast<scmp_datum_t>(dns_socket);
  filter.allow(SCMP_SYS(sendmsg), {equals(0, pinned)});
  for (scmp_datum_t bit = 1; bit < 1U << kDescriptorBits; bit <<= 1U) {
    filter.allow(SCMP_SYS(close), {masked(0, bit, ~pinned & bit)});
  }
}

}  // namespace

void confine(uid_t uid, int netns, int dns_socket) {
  check(setns(netns, CLONE_NEWNET), "enter", "the sandbox's network namespace");
  give_up_privilege(uid, 1U << kDescriptorBits);
  SystemCallFilter filter;
  allow_sockets(filter, dns_socket);
  filter.load();
}

}  // namespace space::front

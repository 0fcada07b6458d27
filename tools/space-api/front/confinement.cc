#include "front/confinement.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "common/file.h"
#include "confinement/confinement.h"
#include "sandbox/netns.h"

namespace space::api {
namespace {

constexpr unsigned kMostDescriptors = 65536;

void allow_threads(SystemCallFilter& filter) {
  for (const int call : {SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigaction), SCMP_SYS(set_robust_list),
                         SCMP_SYS(rseq), SCMP_SYS(gettid), SCMP_SYS(sched_yield), SCMP_SYS(sched_getaffinity),
                         SCMP_SYS(clock_nanosleep), SCMP_SYS(exit)}) {
    filter.allow(call);
  }
  filter.hide(SCMP_SYS(clone3));  // a filter cannot see its flags
  filter.allow(SCMP_SYS(clone), {masked(0, CLONE_THREAD | CLONE_NEWUSER, CLONE_THREAD)});
  filter.allow(SCMP_SYS(mprotect), {masked(2, PROT_EXEC, 0)});
}

// The listeners and their connections belong to the host's namespace. So there is no connect, which with
// AF_UNSPEC would free one for reuse, no bind or listen, no MSG_FASTOPEN, and no datagram socket, which could
// send to an address.
void allow_sockets(SystemCallFilter& filter) {
  for (const int call : {SCMP_SYS(read), SCMP_SYS(readv), SCMP_SYS(write), SCMP_SYS(writev), SCMP_SYS(close),
                         SCMP_SYS(recvfrom), SCMP_SYS(recvmsg), SCMP_SYS(accept4), SCMP_SYS(shutdown),
                         SCMP_SYS(timerfd_settime)}) {
    filter.allow(call);
  }
  filter.allow(SCMP_SYS(sendto), {masked(3, MSG_FASTOPEN, 0)});
  filter.allow(SCMP_SYS(sendmsg), {masked(2, MSG_FASTOPEN, 0)});
  filter.allow(SCMP_SYS(socketpair),
               {equals(0, AF_UNIX), equals(1, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)});
  filter.allow(SCMP_SYS(getsockopt), {equals(1, SOL_SOCKET), equals(2, SO_PEERCRED)});
  filter.allow(SCMP_SYS(setsockopt), {equals(1, IPPROTO_TCP), equals(2, TCP_NODELAY)});
  filter.allow(SCMP_SYS(setsockopt), {equals(1, SOL_SOCKET), equals(2, SO_KEEPALIVE)});
  filter.allow(SCMP_SYS(ioctl), {equals(1, FIONBIO)});
}

}  // namespace

void confine() {
  give_up_privilege(sandbox_uid(open_file("/proc/self/ns/net", O_RDONLY), Role::front), kMostDescriptors);
  SystemCallFilter filter;
  allow_threads(filter);
  allow_sockets(filter);
  filter.load();
}

}  // namespace space::api

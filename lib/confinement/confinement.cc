#include "confinement/confinement.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/mount.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/error.h"
#include "common/fd.h"

namespace space {
namespace {

void set_limits(unsigned most_descriptors) {
  const rlimit none{0, 0};
  check(setrlimit(RLIMIT_CORE, &none), "forbid", "core dumps");
  rlimit files{};
  check(getrlimit(RLIMIT_NOFILE, &files), "read", "the descriptor limit");
  files.rlim_cur = files.rlim_max = std::min<rlim_t>(files.rlim_max, most_descriptors);
  check(setrlimit(RLIMIT_NOFILE, &files), "set", "the descriptor limit");
}

// A read-only tmpfs that is attached nowhere. That needs neither a directory on the host nor a mount
// namespace, which would take milliseconds to copy on a host with many sandboxes. glibc has wrappers
// for these calls only since 2.36.
void enter_empty_root() {
  const Fd tmpfs(static_cast<int>(check(syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC), "open", "tmpfs")));
  check(syscall(SYS_fsconfig, tmpfs.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "create",
        "an empty root");
  constexpr unsigned kInert = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC;
  // Never closed: that would unmount it, and wait for an RCU grace period.
  const long root =
      check(syscall(SYS_fsmount, tmpfs.get(), FSMOUNT_CLOEXEC, kInert), "mount", "an empty root");
  check(fchdir(static_cast<int>(root)), "enter", "the empty root");
  check(chroot("."), "enter", "the empty root");
}

void become(uid_t uid) {
  for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    check(prctl(PR_CAPBSET_DROP, capability), "drop", "the capability bounding set");
  }
  check(setgroups(0, nullptr), "drop", "supplementary groups");
  check(setresgid(uid, uid, uid), "change", "the group");
  check(setresuid(uid, uid, uid), "change", "the user");
  // Changing user keeps the inheritable set, and every set if the launcher had secure bits on.
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> nothing{};
  check(syscall(SYS_capset, &header, nothing.data()), "drop", "capabilities");
  check(prctl(PR_SET_DUMPABLE, 0), "forbid", "tracing");
}

void expect(int result) {
  if (result < 0) throw Error::from_errno("load", "the seccomp filter", -result);
}

}  // namespace

void give_up_privilege(uid_t uid, unsigned most_descriptors) {
  set_limits(most_descriptors);
  enter_empty_root();
  become(uid);
}

SystemCallFilter::SystemCallFilter() : rules_(seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release) {
  for (const int call :
       {SCMP_SYS(epoll_wait), SCMP_SYS(epoll_pwait), SCMP_SYS(epoll_ctl), SCMP_SYS(poll), SCMP_SYS(pread64),
        SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(madvise), SCMP_SYS(mlock),
        SCMP_SYS(getrandom), SCMP_SYS(getpid), SCMP_SYS(sysinfo), SCMP_SYS(futex), SCMP_SYS(clock_gettime),
        SCMP_SYS(gettimeofday), SCMP_SYS(time), SCMP_SYS(restart_syscall), SCMP_SYS(exit_group)}) {
    allow(call);
  }
  allow(SCMP_SYS(write), {equals(0, STDERR_FILENO)});
  allow(SCMP_SYS(mmap), {masked(2, PROT_EXEC, 0), masked(3, MAP_ANONYMOUS, MAP_ANONYMOUS)});
}

void SystemCallFilter::allow(int call, std::initializer_list<scmp_arg_cmp> conditions) {
  expect(seccomp_rule_add_array(rules_.get(), SCMP_ACT_ALLOW, call, conditions.size(), conditions.begin()));
}

void SystemCallFilter::hide(int call) {
  expect(seccomp_rule_add(rules_.get(), SCMP_ACT_ERRNO(ENOSYS), call, 0));
}

void SystemCallFilter::load() { expect(seccomp_load(rules_.get())); }

}  // namespace space

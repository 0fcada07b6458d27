#include "vmm/qemu_jail.h"

#include <seccomp.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

#include "common/error.h"
#include "common/file.h"

namespace space {
namespace {

// QEMU before 8.2 opens its memory file for writing even to map it privately, and a snapshot that other VMs
// share must never be writable. That is its only open with no flag but O_RDWR. An "error" of 0 makes the call
// return descriptor 0, which is the memory file, opened read-only by us.
void answer_memory_open_with_stdin() {
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                seccomp_release);
  const scmp_arg_cmp flags{.arg = 2, .op = SCMP_CMP_MASKED_EQ, .datum_a = 0xffffffff, .datum_b = O_RDWR};
  int result =
      filter ? seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(0), SCMP_SYS(openat), 1, &flags) : -ENOMEM;
  if (result == 0) result = seccomp_load(filter.get());
  if (result < 0) throw Error::from_errno("load a seccomp filter", {}, -result);
}

}  // namespace

void bind_qemu(const Jail& jail, const std::string& program) {
  bind_into_jail(program, jail.mount_point + program, Binding::execute);
  for (const std::string path : {"/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache",
                                 "/usr/share/qemu", "/usr/share/seabios"}) {
    if (exists(path)) bind_into_jail(path, jail.mount_point + path, Binding::execute);
  }
}

void enter_qemu_jail(const Jail& jail) {
  check(chdir(jail.mount_point.c_str()), "enter", jail.mount_point);
  check(syscall(SYS_pivot_root, ".", "."), "change root to", jail.mount_point);
  check(umount2(".", MNT_DETACH), "detach the host's root");
  check(chdir("/"), "enter the jail");
  become_user(jail.uid);
  answer_memory_open_with_stdin();
}

}  // namespace space

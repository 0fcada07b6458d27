// The steps by which a process that parses hostile bytes gives up all that it does not need.
#pragma once

#include <seccomp.h>
#include <sys/types.h>

#include <initializer_list>
#include <memory>

namespace space {

// Leaves the calling process with an empty root, as `uid` with no capabilities, undumpable, and with as many
// descriptors as it may have, up to `most_descriptors`.
void give_up_privilege(uid_t uid, unsigned most_descriptors);

// Whatever is not allowed fails with EPERM. Killing would be no safer, and libc and OpenSSL do probe for
// files that they can do without.
class SystemCallFilter {
 public:
  // Allows what it takes to compute, to wait, and to write to stderr.
  SystemCallFilter();

  void allow(int call, std::initializer_list<scmp_arg_cmp> conditions = {});
  // Fails with ENOSYS, so that libc falls back on an older call.
  void hide(int call);
  void load();  // sets no_new_privs too

 private:
  std::unique_ptr<void, decltype(&seccomp_release)> rules_;
};

inline scmp_arg_cmp equals(unsigned argument, scmp_datum_t value) {
  return {argument, SCMP_CMP_EQ, value, 0};
}

inline scmp_arg_cmp masked(unsigned argument, scmp_datum_t mask, scmp_datum_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}

}  // namespace space

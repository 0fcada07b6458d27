#include "vmm/vmm.h"

#include "common/error.h"

namespace space {

const Vmm& vmm_named(std::string_view name) {
  if (name == "firecracker") return firecracker_vmm();
  if (name == "qemu") return qemu_vmm();
  throw Error(Exit::unsupported, name, "not a VMM that this release knows");
}

const Vmm& vmm_of(const Record& record) {
  if (!record.vm) throw Error(Exit::conflict, record.title(), "has no VM");
  return vmm_named(record.vm->vmm);
}

}  // namespace space

#include "pipe/create_flags.h"

#include "sandbox/assignments.h"
#include "sandbox/ports.h"

namespace space {

void CreateFlags::add_to(CommandLine& command_line) {
  command_line.option("--spec", "FILE", spec_file, "options as JSON, beneath the flags; - is stdin");
  options.add_to(command_line, Spec::kOtherOptions);
  options.add_to(command_line, Spec::kMachineOptions);
  command_line.flag("--cold", cold, "boot, rather than resume the template's base snapshot");
  command_line.flag("--no-pool", no_pool, "do not take a VM from a warm pool");
  command_line.option("--cache", "KEY:/path[:ro]", caches, "mount its own copy of a cache there");
  command_line.option("--label", "K=V", labels, "a label to find it by");
  variables.add_to(command_line);
  command_line.option("-p,--publish", "[[ADDRESS:]HOST_PORT:]GUEST_PORT", ports,
                      "a port of the host that leads into the guest; the address is 127.0.0.1 by default");
  command_line.option("--keep-for", "DURATION", keep_for, "count --ttl, or else this, only from `keep`");
  command_line.option("--request-id", "ID", request_id,
                      "for the server, which knows a repeated request by it");
  command_line.flag("--needs-command", needs_command, "refuse a template without ENTRYPOINT and CMD");
  command_line.flag("--image-drive", image_drive, "add the drive that space-runtime puts images on");
}

Spec CreateFlags::spec() const {
  Spec spec = spec_file ? read_spec_file(*spec_file) : Spec();
  options.apply_to(spec);
  spec.cold |= cold;
  spec.no_pool |= no_pool;
  for (const auto& [key, value] : parse_assignments(labels, "--label")) spec.labels[key] = value;
  for (const auto& [key, value] : variables.parse()) spec.change_variable(key, value);
  for (const std::string& text : ports) add_ports(spec.ports, text, "-p");
  for (const std::string& text : caches) spec.caches.push_back(CacheMount::parse(text, "--cache"));
  check_cache_mounts(spec.caches, "--cache");
  check_labels(spec.labels, "--label");
  check_variables(spec.env, "--env");
  return spec;
}

}  // namespace space

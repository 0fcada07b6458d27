// The flags that say what machine a sandbox gets, shared by space-create and space-pool.
#pragma once

#include <optional>
#include <string>

#include "common/command_line.h"
#include "sandbox/record.h"
#include "storage/store.h"

namespace space {

struct ShapeFlags {
  std::optional<std::string> cpus, memory, disk, drive_iops, drive_rate, net_rate;

  void add_to(CommandLine& command_line);
  // Over the given defaults. They throw Exit::usage.
  Machine machine(Machine defaults = {}) const;
  Limits limits() const;
};

// A record with the template, machine, limits and command defaults filled in. It sets the host up if need be.
Record shaped_record(const Root& root, const Store& store, const std::string& template_name,
                     const ShapeFlags& flags, bool cold);

}  // namespace space

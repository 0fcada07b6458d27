#include "creation/shape.h"

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "template/template.h"
#include "vmm/vmm.h"

namespace space {
namespace {

// Rounded up to whole `unit`s.
std::uint64_t size_within(const std::string& text, const char* flag, std::uint64_t least, std::uint64_t most,
                          std::uint64_t unit) {
  const std::uint64_t size = parse_size(text, flag);
  if (size < least || size > most) {
    throw Error(Exit::usage, flag,
                cat("'", text, "' is not from ", format_size(least), " to ", format_size(most)));
  }
  return (size + unit - 1) / unit * unit;
}

std::uint64_t rate(const std::string& text, const char* flag) {
  return parse_size(text, flag) == 0 ? 0 : size_within(text, flag, 64 * kKiB, 64 * kGiB, 1);
}

}  // namespace

void ShapeFlags::add_to(CommandLine& command_line) {
  command_line.option("--cpus", "N", cpus, "virtual CPUs (default: 1)");
  command_line.option("--memory", "SIZE", memory, "memory (default: 512M)");
  command_line.option("--disk", "SIZE", disk, "size of the sparse disk (default: 8G)");
  command_line.option("--drive-iops", "N", drive_iops,
                      "disk operations a second; 0 for no limit (default: 10000)");
  command_line.option("--drive-rate", "SIZE", drive_rate,
                      "disk bytes a second; 0 for no limit (default: 100M)");
  command_line.option("--net-rate", "SIZE", net_rate, "network bytes a second, each way (default: no limit)");
}

Machine ShapeFlags::machine(Machine defaults) const {
  if (cpus) defaults.cpus = static_cast<unsigned>(parse_count(*cpus, "--cpus", 1, 32));
  if (memory) defaults.memory_bytes = size_within(*memory, "--memory", 128 * kMiB, kLargestSize, kMiB);
  if (disk) defaults.disk_bytes = size_within(*disk, "--disk", 16 * kMiB, kLargestSize, kMiB);
  return defaults;
}

Limits ShapeFlags::limits() const {
  Limits limits;
  if (drive_iops)
    limits.drive_operations_per_second = parse_count(*drive_iops, "--drive-iops", 0, 100'000'000);
  if (drive_rate) limits.drive_bytes_per_second = rate(*drive_rate, "--drive-rate");
  if (net_rate) limits.net_bytes_per_second = rate(*net_rate, "--net-rate");
  return limits;
}

Record shaped_record(const Root& root, const Store& store, const std::string& template_name,
                     const ShapeFlags& flags, bool cold) {
  const Template source = resolve_template(root, store, template_name);
  const auto image = status_of(cat(store.object_path(source.object), '/', kDiskFile));
  if (!image) throw Error(Exit::not_found, template_name, "the template has been removed");
  const auto image_bytes = static_cast<std::uint64_t>(image->st_size);

  Machine defaults = source.live.value_or(Machine{});
  defaults.disk_bytes = source.live ? image_bytes : std::max(defaults.disk_bytes, image_bytes);
  Record record{.template_name = template_name,
                .template_digest = source.digest,
                .machine = flags.machine(defaults),
                .limits = flags.limits(),
                .cold = cold,
                .command = source.command};
  if (record.machine.disk_bytes < image_bytes) {
    throw Error(Exit::usage, "--disk",
                cat("template ", template_name, " needs ", (image_bytes + kMiB - 1) / kMiB, "M"));
  }
  if (source.live && !cold) {
    if (record.machine != *source.live) {
      throw Error(Exit::usage, template_name,
                  "holds running processes, so its CPUs, memory and disk are fixed",
                  "--cold boots its disk on any machine");
    }
    record.snapshots.base = record.snapshots.resume = source.object;
  }
  return record;
}

}  // namespace space

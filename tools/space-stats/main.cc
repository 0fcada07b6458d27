// space-stats: what sandboxes use of the host. See space-stats(1).
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "cli/command_line.h"
#include "cli/environment.h"
#include "cli/table.h"
#include "cli/tool.h"
#include "common/report.h"
#include "common/text.h"
#include "sandbox/sandbox.h"
#include "sandbox/usage.h"
#include "space-stats/metrics.h"

namespace space {
namespace {

constexpr auto kInterval = 500ms;

// One that fails does not stop the others.
std::vector<Entry> select(const Root& root, const std::vector<std::string>& names, Exit& status) {
  std::vector<Entry> entries;
  for (const std::string& name : names.empty() ? visible_ids(root) : names) {
    try {
      auto record = read_record(root, names.empty() ? name : resolve_sandbox(root, name));
      if (record && (record->pool.empty() || !names.empty())) entries.push_back({std::move(*record)});
    } catch (const Error& error) {
      report_error(error);
      if (status == Exit::ok) status = error.code();
    }
  }
  const auto age = [](const Entry& entry) { return std::tie(entry.record.created_at, entry.record.name); };
  if (names.empty()) std::ranges::sort(entries, {}, age);
  return entries;
}

// All share one interval.
void measure(const Root& root, std::vector<Entry>& entries, bool with_rates) {
  if (entries.empty()) return;
  const auto end = std::chrono::steady_clock::now() + kInterval;
  for (Entry& entry : entries) entry.reading = Reading::take(root, entry.record);
  Meter meter(root);
  for (Entry& entry : entries) entry.usage = meter.measure(entry.record);
  for (Entry& entry : entries) {
    if (!entry.reading || !with_rates) continue;
    std::this_thread::sleep_until(end);
    const Reading earlier = *std::exchange(entry.reading, Reading::take(root, entry.record));
    if (entry.reading) entry.cpu_percent = entry.reading->cpu_percent_since(earlier);
  }
}

Json to_json(const Entry& entry) {
  const auto& reading = entry.reading;
  return Json::object({{"v", 1},
                       {"id", entry.record.id},
                       {"name", entry.record.name.empty() ? "" : entry.record.title()},
                       {"state", name_of(entry.record.state)},
                       {"machine", entry.record.machine.to_json()},
                       {"cpu_percent", entry.cpu_percent ? Json(*entry.cpu_percent) : Json()},
                       {"cpu_time_us", reading ? Json(reading->cpu_time.count()) : Json()},
                       {"memory", entry.usage.memory_bytes},
                       {"disk", entry.usage.disk_bytes},
                       {"own", entry.usage.own_bytes},
                       {"received", reading ? Json(reading->received_bytes) : Json()},
                       {"sent", reading ? Json(reading->sent_bytes) : Json()}});
}

std::vector<std::string> row_of(const Entry& entry) {
  const Record& record = entry.record;
  const auto& reading = entry.reading;
  return {record.title(),
          std::string(name_of(record.state)),
          entry.cpu_percent ? cat(std::lround(*entry.cpu_percent), '%') : "-",
          reading ? format_duration(std::chrono::floor<std::chrono::seconds>(reading->cpu_time)) : "-",
          cat(format_size(entry.usage.memory_bytes), '/', format_size(record.machine.memory_bytes)),
          cat(format_size(entry.usage.own_bytes), '/', format_size(record.machine.disk_bytes)),
          reading ? format_size(reading->received_bytes) : "-",
          reading ? format_size(reading->sent_bytes) : "-"};
}

void print_entries(const std::vector<Entry>& entries) {
  std::vector<std::vector<std::string>> rows{
      {"NAME", "STATE", "CPU", "TIME", "MEMORY", "DISK", "RECEIVED", "SENT"}};
  std::ranges::transform(entries, std::back_inserter(rows), row_of);
  print_table(rows);
}

Exit stats_main(int argc, char** argv) {
  std::vector<std::string> names;
  bool json = false;
  bool prometheus = false;
  CommandLine line("Show the CPU, memory, disk and traffic of sandboxes, without waking them.",
                   {"space stats", "space stats --json dev | jq .cpu_percent"});
  line.operands("NAME", names, "Sandboxes, by name or id (default: all)");
  line.flag("--json", json, "One JSON object a line");
  line.flag("--prometheus", prometheus, "Prometheus's text format, as for a textfile collector");
  line.parse(argc, argv);
  if (json && prometheus) throw Error(Exit::usage, {}, "only one of --json and --prometheus can be given");

  const Root root = open_root();
  Exit status = Exit::ok;
  std::vector<Entry> entries = select(root, names, status);
  measure(root, entries, !prometheus);
  if (prometheus) {
    write_all(STDOUT_FILENO, format_metrics(entries));
    return status;
  }
  if (json) {
    for (const Entry& entry : entries) print_line(to_json(entry).dump());
  } else if (status == Exit::ok || !entries.empty()) {
    print_entries(entries);
  }
  return status;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return static_cast<int>(space::stats_main(argc, argv)); });
}

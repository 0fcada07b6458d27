#include "space-stats/metrics.h"

#include <algorithm>
#include <array>

#include "common/text.h"

namespace space {
namespace {

using Value = std::optional<std::string>;

struct Metric {
  const char* name;
  const char* help;
  Value (*value)(const Entry& entry);
};

Value counter(const Entry& entry, std::uint64_t Reading::* member) {
  return entry.reading ? Value(cat(*entry.reading.*member)) : std::nullopt;
}

constexpr auto kMetrics = std::to_array<Metric>({
    {"cpus", "Its virtual CPUs.", [](const Entry& entry) -> Value { return cat(entry.record.machine.cpus); }},
    {"cpu_seconds_total", "The CPU time of its VM, since that was launched.",
     [](const Entry& entry) {
       return entry.reading ? Value(cat(entry.reading->cpu_time.count(), "e-6")) : std::nullopt;
     }},
    {"memory_bytes", "The memory that its VM shares with no other.",
     [](const Entry& entry) -> Value { return cat(entry.usage.memory_bytes); }},
    {"memory_limit_bytes", "The memory that its guest has.",
     [](const Entry& entry) -> Value { return cat(entry.record.machine.memory_bytes); }},
    {"disk_bytes", "What it alone takes on the volume.",
     [](const Entry& entry) -> Value { return cat(entry.usage.own_bytes); }},
    {"disk_limit_bytes", "The size of its disk.",
     [](const Entry& entry) -> Value { return cat(entry.record.machine.disk_bytes); }},
    {"received_bytes_total", "What its guest has received, since its VM was launched.",
     [](const Entry& entry) { return counter(entry, &Reading::received_bytes); }},
    {"sent_bytes_total", "What its guest has sent, since its VM was launched.",
     [](const Entry& entry) { return counter(entry, &Reading::sent_bytes); }},
});

std::string heading(const std::string& name, std::string_view help) {
  return cat("# HELP ", name, ' ', help, "\n# TYPE ", name,
             name.ends_with("_total") ? " counter\n" : " gauge\n");
}

}  // namespace

// No label needs an escape: each is an id or a DNS label.
std::string format_metrics(const std::vector<Entry>& entries) {
  std::string text = heading("space_sandboxes", "The sandboxes in each state.");
  for (const State state :
       {State::created, State::running, State::paused, State::suspended, State::stopped, State::failed}) {
    const auto count =
        std::ranges::count(entries, state, [](const Entry& entry) { return entry.record.state; });
    text += cat("space_sandboxes{state=\"", name_of(state), "\"} ", count, '\n');
  }
  for (const Metric& metric : kMetrics) {
    const std::string name = cat("space_sandbox_", metric.name);
    text += heading(name, metric.help);
    for (const Entry& entry : entries) {
      const Record& record = entry.record;
      if (const Value value = metric.value(entry))
        text += cat(name, "{id=\"", record.id, "\",name=\"", record.name, "\",tenant=\"", record.tenant,
                    "\"} ", *value, '\n');
    }
  }
  return text;
}

}  // namespace space

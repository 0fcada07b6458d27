#include <unistd.h>

#include <algorithm>

#include "cli/table.h"
#include "cli/tool.h"
#include "common/report.h"
#include "common/text.h"
#include "pipe/descriptor.h"
#include "pipe/step.h"
#include "provision/spec.h"
#include "sandbox/activity.h"
#include "sandbox/ports.h"
#include "sandbox/usage.h"
#include "space-list/follow.h"

namespace space {
namespace {

struct Flags {
  std::vector<std::string> names, states, labels;
  std::optional<std::string> idle, expect;
  bool all = false, expired = false, table = false, json = false, usage = false, spec = false,
       names_only = false, follow = false;
};

std::vector<State> parse_states(const std::vector<std::string>& lists) {
  std::vector<State> states;
  for (const std::string& list : lists) {
    for (const std::string_view name : split(list, ',')) states.push_back(parse_state(name));
  }
  return states;
}

class Listing {
 public:
  explicit Listing(const Flags& flags)
      : flags_(flags),
        states_(parse_states(flags.states)),
        labels_(parse_assignments(flags.labels, "--label")),
        idle_(parse_idle_limit(flags.idle.value_or(""))),
        as_table_(flags.table && !flags.json && !flags.names_only),
        root_(flags.names.empty()
                  ? open_root()
                  : open_root({.names = flags.names, .names_only = flags.names_only || as_table_})) {}

  int run() {
    if (flags_.names.empty()) add_all();
    for (const std::string& name : flags_.names) {
      if (name != "-") {
        add_selected(Json::object({{"name", name}}));
        continue;
      }
      DescriptorSplitter splitter;
      while (const auto descriptor = read_descriptor(STDIN_FILENO, splitter)) add_selected(*descriptor);
    }
    if (as_table_ && (status_ == 0 || rows_.size() > 1)) print_table(rows_);
    return status_;
  }

 private:
  void add_all() {
    std::vector<Record> records;
    for (const std::string& id : visible_ids(root_)) {
      try {
        auto record = read_record(root_, id);
        if (record && (flags_.all || record->pool.empty())) records.push_back(std::move(*record));
      } catch (const Error& error) {
        fail(error, Json::object({{"id", id}}));
      }
    }
    std::ranges::sort(records, {},
                      [](const Record& record) { return std::tie(record.created_at, record.name); });
    for (const Record& record : records) add(record, Json::object());
  }

  void add_selected(const Json& descriptor) {
    if (descriptor.has("error")) return pass_on(descriptor);
    try {
      const std::string id = selected_id(root_, descriptor);
      const auto record = read_record(root_, id);
      if (!record) throw Error(Exit::not_found, id, "no such sandbox");
      if (flags_.expect) check_state(*record);
      add(*record, descriptor);
    } catch (const Error& error) {
      if (error.system_error() == EPIPE) throw;
      fail(error,
           descriptor["name"].is_string() ? Json::object({{"name", descriptor["name"]}}) : Json::object());
    }
  }

  void check_state(const Record& record) const {
    if (std::ranges::find(states_, record.state) == states_.end()) throw wrong_state(record, *flags_.expect);
  }

  bool matches(const Record& record) const {
    if (!states_.empty() && std::ranges::find(states_, record.state) == states_.end()) return false;
    if (!std::ranges::includes(record.labels, labels_) || (flags_.expired && !has_expired(root_, record)))
      return false;
    if (!flags_.idle) return true;
    const auto idle = idle_time(root_, record);
    return idle && idle_.exceeded(record, *idle);
  }

  Usage measure(const Record& record) {
    if (!meter_) meter_.emplace(root_);
    return meter_->measure(record);
  }

  void add(const Record& record, const Json& input) {
    if (!matches(record)) return;
    if (as_table_) return rows_.push_back(row(record, measure(record)));
    Json descriptor = describe(root_, record, input).erase("idle").erase("deadline");
    if (flags_.usage || (flags_.table && !flags_.names_only)) {
      const Usage usage = measure(record);
      descriptor.set("usage", Json::object({{"idle", idle_time(root_, record).value_or(0ms) / 1s},
                                            {"memory", usage.memory_bytes},
                                            {"disk", usage.disk_bytes},
                                            {"own", usage.own_bytes},
                                            {"io_errors", usage.has_io_errors}}));
    }
    if (flags_.spec || (flags_.table && flags_.json)) add_spec(descriptor, record);
    print_descriptor(descriptor, flags_.names_only);
  }

  // A damaged policy, or a huge one, must not keep a sandbox from being listed and removed.
  void add_spec(Json& descriptor, const Record& record) const {
    try {
      Json whole = Json(descriptor).set("spec", Spec::of(root_, record).to_json());
      check_readable(whole.dump());
      descriptor = std::move(whole);
    } catch (const Error& error) {
      warn(cat(record.title(), ": its spec is left out: ", error.what()));
    }
  }

  std::vector<std::string> row(const Record& record, const Usage& usage) const {
    const auto idle = idle_time(root_, record);
    const auto until = [](std::int64_t seconds) {
      return format_duration(std::max(0s, std::chrono::seconds(seconds)));
    };
    std::vector<std::string> notes;
    if (!record.reason.empty()) notes.push_back(record.reason);
    if (record.state == State::running && record.gateway && !record.gateway->alive())
      notes.emplace_back("gateway down");
    if (record.gateway && record.gateway->stalled()) notes.emplace_back("gateway stalled");
    if (record.vm && record.vm->process.stopped()) notes.emplace_back("VMM stalled");
    if (usage.has_io_errors) notes.emplace_back("I/O errors");
    for (const PortMapping& port : record.ports)
      notes.push_back(cat(endpoint_of(port), "->", port.guest_port));
    if (!record.ports.empty() && !is_published(record)) notes.emplace_back("ports down");
    if (!record.pool.empty()) notes.emplace_back("in a pool");
    if (record.exit_code) notes.push_back(cat("exit ", *record.exit_code));
    if (record.expires_at) notes.push_back("expires in " + until(*record.expires_at - unix_time()));
    for (const auto& [key, value] : record.labels) notes.push_back(cat(key, '=', value));
    return {record.title(),
            std::string(name_of(record.state)),
            record.template_name.substr(0, 32),
            until(unix_time() - record.created_at),
            idle ? until(*idle / 1s) : "-",
            cat(format_size(usage.memory_bytes), '/', format_size(record.machine.memory_bytes)),
            cat(format_size(usage.own_bytes), '/', format_size(record.machine.disk_bytes)),
            join(notes, ", ")};
  }

  void fail(const Error& error, Json descriptor) {
    report_error(error);
    pass_on(descriptor.set("v", kDescriptorVersion).set("error", error_member(error)));
  }

  void pass_on(const Json& descriptor) {
    if (status_ == 0) status_ = failure_of(descriptor).value_or(1);
    if (!as_table_) print_descriptor(descriptor, flags_.names_only);
  }

  const Flags& flags_;
  std::vector<State> states_;
  StringMap labels_;
  IdleLimit idle_;
  bool as_table_;
  Root root_;
  std::optional<Meter> meter_;
  std::vector<std::vector<std::string>> rows_{
      {"NAME", "STATE", "TEMPLATE", "AGE", "IDLE", "MEMORY", "DISK", "NOTES"}};
  int status_ = 0;
};

int list(int argc, char** argv) {
  CommandLine command_line(
      "Prints the descriptors of the sandboxes that match every filter.",
      {"space-list --label job=42 | space-create down", "space-list --table --state running"});
  Flags flags;
  command_line.operands("NAME", flags.names, "sandboxes, by name or id; - reads descriptors (default: all)");
  command_line.option("--state", "S", flags.states, "in any of these states; a list with commas will do");
  command_line.option("--label", "K=V", flags.labels, "with all of these labels");
  command_line.optional_value("--idle", "DURATION", flags.idle,
                              "unused for this long (default: its own limit)");
  command_line.flag("--expired", flags.expired, "past its --ttl, or without its --owner");
  command_line.flag("--all", flags.all, "the entries of warm pools too");
  command_line.option("--to-be", "VERB", flags.expect,
                      "a named sandbox in another --state is an error: it cannot be VERB");
  command_line.flag("--usage", flags.usage, "add idle time, and the memory and disk in use");
  command_line.flag("--spec", flags.spec, "add the spec that would make another like it");
  command_line.flag("--table", flags.table, "print a table");
  command_line.flag("--json", flags.json, "print descriptors in spite of --table");
  command_line.flag("-q,--quiet", flags.names_only, "print names");
  command_line.flag("-f,--follow", flags.follow, "print every descriptor, and again as its state changes");
  command_line.parse(argc, argv);
  if (!flags.follow) return Listing(flags).run();
  if (!flags.names.empty() || !flags.states.empty() || !flags.labels.empty() || flags.idle || flags.expired ||
      flags.names_only)
    throw Error(Exit::usage, "--follow", "takes no name, no filter and no -q",
                "select from its output with jq");
  follow_sandboxes(open_root());
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::list(argc, argv); }, {.in_pipeline = true});
}

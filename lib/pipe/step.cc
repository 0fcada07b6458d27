#include "pipe/step.h"

#include <unistd.h>

#include <algorithm>

#include "cli/tool.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "pipe/descriptor.h"
#include "pipe/workers.h"
#include "sandbox/lease.h"
#include "sandbox/teardown.h"

namespace space {
namespace {

std::optional<Ticket> ticket_of(const Json& descriptor) {
  if (!descriptor.has("aim")) return std::nullopt;
  return Ticket{parse_state(descriptor["aim"].string()), descriptor["generation"].natural()};
}

// Reports the error, and returns the descriptor that carries it on.
Json failed(Json descriptor, const std::exception& cause, bool overtaken) {
  const std::string name = descriptor["name"].is_string() ? descriptor["name"].string() : "";
  const bool named = name.empty() || std::string_view(cause.what()).find(name + ": ") != std::string::npos ||
                     std::string_view(cause.what()).starts_with('\'');
  const Error error(exit_code_of(cause), named ? "" : name, Error::of(cause));
  report_error(error);
  if (descriptor.has("error")) return descriptor;
  Json member = error_member(error);
  if (overtaken) member.set("overtaken", true);
  if (!descriptor.has("v")) descriptor.set("v", kDescriptorVersion);
  return descriptor.set("error", member);
}

// The idle job gives way in silence to whoever wants the sandbox.
std::optional<Json> overtaken(const Json& descriptor, const Overtaken& error) {
  if (descriptor.has("idle")) return std::nullopt;
  return failed(descriptor, error, true);
}

std::optional<ProcessId> named_driver() {
  const auto text = variable("SPACE_DRIVER");
  if (!text) return std::nullopt;
  const auto pid = static_cast<pid_t>(parse_count(*text, "SPACE_DRIVER", 1, INT_MAX));
  const auto status = process_status(pid);
  return status ? std::optional(ProcessId{pid, status->start_ticks, boot_id()}) : std::nullopt;
}

// A step that is killed on its way leaves nobody to go on, unless a driver has been named.
void lease_for_step(Record& record) {
  const auto driver = named_driver();
  lease_to(record, driver ? *driver : ProcessId::of(getpid()));
}

Sandbox lock_for_step(const Root& root, const StepOptions& options, const std::string& id) {
  if (options.removes) return lock_for_removal(root, id);
  return options.gives_way ? Sandbox::lock_unless_busy(root, id) : Sandbox::lock(root, id);
}

std::optional<Json> perform(const Root& root, const StepOptions& options, Json input,
                            const std::function<void(Step&)>& action) {
  const bool was_failed = input.has("error");
  std::optional<Step> step;
  try {
    step.emplace(lock_for_step(root, options, selected_id(root, input)), Json(input).erase("error"));
    const Trace trace(step->record().title());
    action(*step);
    if (step->in_lifecycle()) lease_onward(step->record());
    if (exists(root.record_path(step->record().id))) step->sandbox().save();
    return was_failed && !options.mends_failed ? input : step->output();
  } catch (const Overtaken& error) {
    return was_failed ? input : overtaken(input, error);
  } catch (const std::exception& error) {
    const auto* busy = dynamic_cast<const Busy*>(&error);
    if (!step && options.gives_way && busy != nullptr && !busy->holder_stopped()) return std::nullopt;
    if (!step && exit_code_of(error) == Exit::not_found && input.has("id")) {
      if (was_failed) return options.mends_failed ? input.erase("error") : input;
      if (options.skips_gone) return std::nullopt;
      if (input.has("aim") && !options.mends_failed)
        return overtaken(input, Overtaken({}, "it has been removed"));
      if (options.gone_is_done) return input;
    }
    return failed(step && !was_failed ? step->output().value_or(input) : input, error, false);
  }
}

// What a step adds can take a descriptor past a reader's limits, and that would end the stream for all.
std::string readable_line(const Json& descriptor) {
  try {
    std::string line = descriptor.dump();
    check_readable(line);
    return line;
  } catch (const Error&) {
    constexpr std::size_t kShort = 128;
    Json stub = Json::object();
    for (const char* key : {"v", "id", "name", "generation", "aim"}) {
      if (descriptor.has(key) && descriptor[key].dump().size() < kShort) stub.set(key, descriptor[key]);
    }
    const Error error(Exit::usage, {}, "its descriptor has grown too large", "see space-descriptor(5)");
    return failed(stub, error, false).dump();
  }
}

}  // namespace

Step::Step(Sandbox sandbox, Json input)
    : sandbox_(std::move(sandbox)), input_(std::move(input)), ticket_(ticket_of(input_)) {}

void Step::begin(State aim) {
  ticket_ = begin_lifecycle(record(), aim);
  lease_for_step(record());
  sandbox_.save();
}

State Step::follow(Direction direction) {
  ticket_ = follow_lifecycle(record(), ticket_, direction);
  lease_for_step(record());
  sandbox_.save();
  return ticket_->aim;
}

void Step::finish() {
  finish_lifecycle(record());
  ticket_.reset();
  input_.erase("idle").erase("deadline").erase(kGatewayStarting);
}

void Step::emit_instead(const Json& descriptor) {
  dropped_ = true;
  print_line(descriptor.dump());
}

std::optional<Json> Step::output() const {
  if (dropped_) return std::nullopt;
  if (output_) return output_;
  Json descriptor = describe(root(), sandbox_.record(), input_);
  // The ticket's generation, so that a step outside any lifecycle cannot renew one that has been overtaken.
  if (ticket_) descriptor.set("generation", ticket_->generation).set("aim", name_of(ticket_->aim));
  return descriptor;
}

void StepOptions::add_to(CommandLine& command_line) {
  command_line.operands("NAME", names, "sandboxes, by name or id; by default, the descriptors on stdin");
  command_line.flag("-q,--quiet", names_only, "print names in place of descriptors");
}

bool StepOptions::reads_stdin() const { return names.empty() || std::ranges::count(names, "-") != 0; }

Root open_root(const StepOptions& options) {
  try {
    return open_root();
  } catch (const Error&) {
    if (!options.reads_stdin() || isatty(STDIN_FILENO) != 0) throw;
    DescriptorSplitter splitter;
    std::optional<Json> descriptor = read_descriptor(STDIN_FILENO, splitter);
    const std::optional<int> failure = descriptor ? failure_of(*descriptor) : std::nullopt;
    if (!failure) throw;
    print_descriptor(*descriptor, options.names_only);
    throw Answered{*failure};
  }
}

int run_steps(const Root& root, const StepOptions& options, const std::function<void(Step&)>& action) {
  root.prepare();
  int status = 0;
  const auto emit = [&](const Json& descriptor) {
    if (status == 0) status = failure_of(descriptor).value_or(0);
    print_descriptor(descriptor, options.names_only);
  };
  const auto lost = [&](const Json& input, int exit_code) {
    emit(failed(input, Error(Exit::failed, {}, cat("the step was cut short, with status ", exit_code)),
                false));
  };
  Workers workers(emit, lost);
  const auto take = [&](const Json& input) {
    const bool taken = input.has("error")
                           ? input.has("id") && options.takes_failed && options.takes_failed(input)
                           : !options.passes_sound;
    if (!taken) return emit(input);
    workers.start(input, [&] {
      if (const auto output = perform(root, options, input, action)) print_line(readable_line(*output));
    });
  };

  for (const std::string& name : options.names) {
    if (name != "-") take(Json::object({{"name", name}}));
  }

  if (options.names.empty() && isatty(STDIN_FILENO) != 0) {
    throw Error(Exit::usage, {}, "no sandbox given", "name one, or pipe descriptors in");
  }
  try {
    if (options.reads_stdin()) workers.feed_from(STDIN_FILENO, take);
  } catch (const Error& error) {
    if (error.code() != Exit::usage) throw;
    emit(failed(Json::object(), error, false));
  }
  workers.drain();
  return status;
}

void lease_onward(Record& record) {
  const auto driver = named_driver();
  driver ? lease_to(record, *driver) : lease_by_hand(record);
}

IdleLimit parse_idle_limit(const std::string& flag) {
  return flag.empty() ? IdleLimit{} : IdleLimit{parse_duration(flag, "--idle")};
}

Json describe_rising(const Root& root, const Record& record) {
  return describe(root, record).set("aim", name_of(State::running));
}

void print_descriptor(const Json& descriptor, bool name_only) {
  if (name_only) {
    if (!descriptor.has("error")) print_line(descriptor["name"].string_or(""));
  } else if (!descriptor.has("error") || isatty(STDOUT_FILENO) == 0) {
    print_line(descriptor.dump());
  }
}

}  // namespace space

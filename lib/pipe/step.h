// One step of a pipeline: what a tool does to each sandbox that it is given.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/environment.h"
#include "sandbox/activity.h"
#include "sandbox/lifecycle.h"
#include "sandbox/sandbox.h"

namespace space {

// A note from `space-gateway --no-wait` to space-jail.
constexpr std::string_view kGatewayStarting = "gateway_starting";

// One sandbox, locked, with the descriptor that selected it.
class Step {
 public:
  Step(Sandbox sandbox, Json input);

  Sandbox& sandbox() { return sandbox_; }
  Record& record() { return sandbox_.record(); }
  const Root& root() const { return sandbox_.root(); }
  const Json& input() const { return input_; }

  // See lifecycle.h. The first two take the lease and save the record.
  // space-net and space-snap begin; `down` verbs,
  // space-gateway and space-jail follow; space-jail and `space-net down` finish.
  void begin(State aim);
  State follow(Direction direction);  // returns the aim
  void finish();
  bool in_lifecycle() const { return ticket_.has_value(); }

  // Leaves a note in the descriptor for a later step of this lifecycle.
  void pass_on(std::string_view note) { input_.set(note, true); }
  // Sends another sandbox down the pipe, at once, and nothing for this one.
  void emit_instead(const Json& descriptor);
  // Sends nothing down the pipe.
  void drop() { dropped_ = true; }
  // Sends this in place of the record as it is at the end.
  void replace_output(Json descriptor) { output_ = std::move(descriptor); }

  std::optional<Json> output() const;

 private:
  Sandbox sandbox_;
  Json input_;
  std::optional<Ticket> ticket_;
  std::optional<Json> output_;
  bool dropped_ = false;
};

struct StepOptions {
  std::vector<std::string> names;  // none, or "-", means the descriptors on stdin
  bool names_only = false;         // -q
  // Which failed descriptors the step acts on, before they are passed on. By default, none.
  std::function<bool(const Json&)> takes_failed;
  // The step acts on no others.
  bool passes_sound = false;
  // A step that takes a failed descriptor makes the failure good.
  bool mends_failed = false;
  // It is sure to remove the sandbox: see lock_for_removal.
  bool removes = false;
  // It is part of the idle job, and leaves out a sandbox that another process is at work on.
  bool gives_way = false;
  // A sandbox that no longer exists is what this step wants.
  bool gone_is_done = false;
  // Or is of no interest to it, and is not passed on.
  bool skips_gone = false;

  // Adds the NAME operands and -q, to the tool or to one of its verbs.
  void add_to(CommandLine& command_line);
  bool reads_stdin() const;
};

// open_root() for a step. What keeps it from the root has most likely kept the step before it too, and then
// it only passes that failure on, so that a pipeline reports it once.
Root open_root(const StepOptions& options);

// Runs `action` on each sandbox, several at once and each in a process of its own, which it may change at
// will. Afterwards the record is saved and the descriptor printed. An exception becomes a line on stderr and
// a failed descriptor, and the record is not saved. Returns the code of the first failure, its own or one
// passed on.
int run_steps(const Root& root, const StepOptions& options, const std::function<void(Step&)>& action);

// Leases the record's lifecycle to whoever will take its next step: the process that SPACE_DRIVER names, such
// as the `space` script, and else someone by hand.
void lease_onward(Record& record);
// The value of a flag `--idle [DURATION]`.
IdleLimit parse_idle_limit(const std::string& flag);

// A descriptor for the start of a pipeline that aims at `running`.
Json describe_rising(const Root& root, const Record& record);
// One line on stdout: the descriptor, or its name.
void print_descriptor(const Json& descriptor, bool name_only);

}  // namespace space

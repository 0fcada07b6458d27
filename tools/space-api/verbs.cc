#include "space-api/verbs.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "api_wire/failure.h"
#include "api_wire/served_verbs.h"
#include "cli/environment.h"
#include "common/file.h"
#include "common/report.h"
#include "common/sha256.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "gateway_state/presets.h"
#include "os/poll_set.h"
#include "policy/syntax.h"
#include "provision/spec.h"
#include "sandbox/sandbox.h"

namespace space::api {
namespace {

using Input = ServedVerb::Input;

constexpr int kMostAtOnce = 64;
constexpr std::size_t kMostSecretBytes = 96 * kKiB;

TransientLock take_turn(const Root& view) {
  for (int number = 0; number < kMostAtOnce; ++number) {
    if (auto turn = TransientLock::try_take(view.lock_path("turn", cat(number, '.', view.tenant()))))
      return turn;
  }
  throw too_busy(view.tenant(), cat("has ", kMostAtOnce, " requests under way"));
}

// The tools check it again, but would blame "stdin".
void check_input(const Root& view, Input kind, const Json& input) {
  const UserInput user{.preset = [&](std::string_view name) { return load_preset(view, name); }};
  if (kind == Input::policy || kind == Input::policy_with_secrets)
    parse_policy(input.dump(), "the policy", unix_time(), user);
  if (kind == Input::spec && Spec::from_json(Json::parse(input.dump(), "the spec"), user).owner)
    throw Error(Exit::usage, "--owner", "would name a process of the server's host",
                "use --ttl or --idle-ttl");
}

void add_secrets(Spawn& request, const Json& values) {
  if (values.dump().size() > kMostSecretBytes)
    values.reject(cat("is larger than ", format_size(kMostSecretBytes)));
  for (const auto& [name, value] : values.string_map()) {
    if (!is_variable_name(name) || value.find('\0') != std::string::npos)
      values.reject("has a key that is no variable's name, or a value with a NUL byte");
    request.variables[cat(kServedSecretPrefix, name)] = value;
  }
}

// A create that may have been asked for before. While this lasts, its repetitions wait.
class Repeatable {
 public:
  Repeatable(const Root& view, const Json& arguments)
      : view_(view),
        key_(sha256(cat(view.tenant(), '/', arguments["request_id"].string())).substr(0, 32)),
        id_(key_ + sha256(arguments["input"].dump()).substr(0, 32)),
        turn_(TransientLock::take(view.lock_path("request", key_),
                                  {.object = "the same request", .patience = kLongWork, .quiet = true})) {}

  // For the record. It tells the key, and what was asked for.
  const std::string& id() const { return id_; }

  std::optional<std::string> earlier_sandbox() const {
    for (const std::string& sandbox : visible_ids(view_)) {
      const auto record = read_record(view_, sandbox);
      if (!record || !record->request_id.starts_with(key_)) continue;
      if (record->request_id == id_) return sandbox;
      throw Error(Exit::conflict, "the idempotency key",
                  cat("has made ", record->title(), " from another spec"), "use a new key");
    }
    return std::nullopt;
  }

 private:
  const Root& view_;
  std::string key_;
  std::string id_;
  TransientLock turn_;
};

// Passes a program's output on.
class Run {
 public:
  Run(const Conversation& talk, Spawn request, bool needs_listener)
      : talk_(talk), needs_listener_(needs_listener) {
    request.fds[STDOUT_FILENO] = out_.write.get();
    request.fds[STDERR_FILENO] = err_.write.get();
    request.detach = true;
    child_ = spawn(request);
    out_.write.reset();
    err_.write.reset();
  }

  void finish(bool is_repeated) {
    tell(Json::object({{"accepted", true}, {"repeated", is_repeated}}));
    while (out_.read || err_.read) {
      PollSet set;
      set.add(out_.read.get(), POLLIN, [this] { tell_bytes("out", read_from(out_.read)); });
      set.add(err_.read.get(), POLLIN, [this] { tell_errors(read_from(err_.read)); });
      if (has_listener_ && needs_listener_) set.wake_by(next_check_);
      if (has_listener_) set.add(talk_.fd(), POLLIN, [this] { lose_listener(); });
      set.run();
      if (needs_listener_ && next_check_.passed()) check_caller();
    }
    tell(Json::object({{"exit", wait_for_child(child_.pid)}}));
  }

 private:
  static std::string read_from(Fd& pipe) {
    std::string bytes(32 * kKiB, '\0');
    bytes.resize(read_some(pipe.get(), bytes));
    if (bytes.empty()) pipe.reset();
    return bytes;
  }

  void tell_errors(std::string_view bytes) {
    const std::string text = marks_.take_out(bytes);
    if (marks_.first_error() && !std::exchange(told_failure_, true))
      tell(Json::object({{"failure", failure_json(*marks_.first_error())}}));
    tell_bytes("err", text);
  }

  void tell_bytes(std::string_view stream, std::string_view bytes) {
    if (!bytes.empty()) tell(Json::object({{stream, escape_bytes(bytes)}}));
  }

  void tell(const Json& line) {
    try {
      if (has_listener_) talk_.answer(line);
    } catch (const Unreachable&) {
      lose_listener();
    }
  }

  void check_caller() {
    next_check_ = kCheckInterval;
    try {
      talk_.manager();
    } catch (const Error& error) {
      tell(failure_json(error));
      lose_listener();
    }
  }

  void lose_listener() {
    if (std::exchange(has_listener_, false) && needs_listener_) kill(-child_.pid, SIGTERM);
  }

  const Conversation& talk_;
  bool needs_listener_;
  Pipe out_ = make_pipe();
  Pipe err_ = make_pipe();
  ProcessId child_;
  ErrorMarks marks_;
  Deadline next_check_ = kCheckInterval;
  bool has_listener_ = true;
  bool told_failure_ = false;
};

}  // namespace

void run_verb(Conversation& talk) {
  const Root view = talk.view_of(talk.manager());
  const std::string name = talk.request()["verb"].string();
  const ServedVerb* const verb = find_served_verb(name);
  if (verb == nullptr) throw Error(Exit::not_found, name, "this server has no such verb");
  Json arguments = Json::parse(talk.request()["arguments"].dump(), "the request");
  std::vector<std::string> words = verb->command_line(arguments);
  check_input(view, verb->input, arguments["input"]);
  const TransientLock turn = take_turn(view);

  std::optional<Repeatable> repeatable;
  std::optional<std::string> earlier;
  if (arguments.has("request_id")) {
    words = verb->command_line(arguments.set("request_id", repeatable.emplace(view, arguments).id()));
    earlier = repeatable->earlier_sandbox();
    if (earlier) words = {"space-list", *earlier};
  }
  Spawn request = driver::tool(name == "setup" ? talk.root() : view, words);
  add_secrets(request, arguments["secret_values"]);
  const Fd input = memory_file(verb->input == Input::none ? "" : arguments["input"].dump());
  const bool leaves_stdin = verb->input == Input::build || verb->input == Input::policy_with_secrets;
  request.fds[leaves_stdin ? kRequestFd : STDIN_FILENO] = input.get();
  Fd upload = talk.take_upload();
  if (upload && verb->input == Input::build) request.fds[STDIN_FILENO] = upload.get();

  Run run(talk, request, verb->input == Input::build || arguments["follow"].boolean_or(false));
  upload.reset();
  run.finish(earlier.has_value());
}

}  // namespace space::api

#include "space-runtime/hooks.h"

#include <sched.h>
#include <unistd.h>

#include <csignal>

#include "client/outcome.h"
#include "client/session.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "space-runtime/commands.h"

namespace space::runtime {
namespace {

constexpr std::size_t kMostWords = 2048;

std::vector<std::string> argv_of(const Json& hook) {
  std::vector<std::string> argv = hook["args"].strings();
  if (argv.empty()) argv.push_back(hook["path"].string());
  return argv;
}

// The specification has no default, and an engine that waits for ever says nothing.
std::chrono::seconds timeout_of(const Json& hook) {
  return std::chrono::seconds(hook["timeout"].natural_or(3600));
}

[[noreturn]] void fail(const Json& hook, std::string_view how, std::string_view words) {
  words = trim(words.substr(words.size() - std::min(words.size(), kMostWords)));
  throw Error(Exit::failed, hook.place(),
              cat(hook["path"].string(), ' ', how, words.empty() ? "" : ": ", words));
}

void run_hook(const Json& hook, const Json& state, const Fd& netns) {
  if (!hook["path"].string().starts_with('/')) hook["path"].reject("is not an absolute path");
  const Fd input = memory_file(state.dump());
  const Fd output = memory_file();
  const ProcessId child = spawn(
      {.argv = argv_of(hook),
       .env = hook.has("env") ? std::optional(hook["env"].strings()) : std::nullopt,
       .fds = {{STDIN_FILENO, input.get()}, {STDOUT_FILENO, output.get()}, {STDERR_FILENO, output.get()}},
       .prepare =
           [&] {
             if (netns) check(setns(netns.get(), CLONE_NEWNET), "enter the network namespace");
             check(chdir(state["bundle"].string().c_str()) < 0 ? chdir("/") : 0, "enter the bundle");
           },
       .program = hook["path"].string()});
  const bool in_time = child.wait(timeout_of(hook));
  child.signal(SIGKILL);
  const int status = wait_for_child(child.pid);
  if (status != 0)
    fail(hook, in_time ? cat("exited with ", status) : "timed out", read_file(output.proc_path()));
}

}  // namespace

void run_hooks(const Container& container, const char* kind, Status status, const Fd& netns) {
  for (const Json& hook : container.config()["hooks"][kind].items())
    run_hook(hook, container.describe(status), netns);
}

void run_late_hooks(const Container& container, const char* kind, Status status) {
  for (const Json& hook : container.config()["hooks"][kind].items()) {
    try {
      run_hook(hook, container.describe(status), {});
    } catch (const Error& error) {
      warn(error.what());
    }
  }
}

void run_start_hooks(const Container& container, const Client& client) {
  const Json config = container.config();
  for (const Json& hook : config["hooks"]["startContainer"].items()) {
    std::vector<std::string> argv = argv_of(hook);
    argv.front() = hook["path"].string();
    Json process = config["process"].set("args", argv).set("terminal", false);
    if (hook.has("env")) process.set("env", hook["env"]);
    Command command = further_process(container, process);
    command.takes_input = true;
    command.timeout = timeout_of(hook);
    const Fd input = memory_file(container.describe(Status::created).dump());
    std::string words;
    const auto take = [&](Stream, std::uint64_t, std::string_view bytes) {
      words.append(bytes.substr(0, kMostWords - words.size()));
    };
    Session session(client, {.command = command}, {.input = input.get(), .take = take});
    while (!session.finished()) {
      PollSet set;
      session.watch(set);
      set.run();
      session.advance();
    }
    const Outcome outcome = session.collect().value();
    if (exit_code_of(outcome) != 0)
      fail(hook, cat("exited with ", exit_code_of(outcome)), words + explain(outcome));
  }
}

}  // namespace space::runtime

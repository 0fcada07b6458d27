// space-exec: run a command in a sandbox, or attach to one. See space-exec(1).
#include <csignal>

#include "cli/tool.h"
#include "cli/user_file.h"
#include "client/outcome.h"
#include "client/processes.h"
#include "client/session.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "os/signal_fd.h"
#include "pipe/selection.h"
#include "pipe/terminal.h"
#include "space-exec/options.h"

namespace space::exec {
namespace {

// --result: one line for each sandbox. It is opened first, so that a bad path costs no command its result.
class ResultFile {
 public:
  explicit ResultFile(const std::optional<std::string>& path)
      : file_(path ? open_output_file(*path) : Fd()) {}

  void add(const Json& result) {
    written_ = true;
    if (file_) write_all(file_.get(), result.dump() + '\n');
  }
  bool empty() const { return !written_; }

 private:
  Fd file_;
  bool written_ = false;
};

// A signal stops the command in one sandbox, and the sandboxes after it are not begun.
struct Interrupted {
  int exit_code;
};

bool is_ignored(int number) {
  struct sigaction action{};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

std::vector<int> signals_for(const Options& options) {
  std::vector<int> signals{SIGWINCH, SIGCONT};
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    // nohup means it. But a script that runs us in the background, to pass signals on, cannot help INT.
    if (!is_ignored(number) || (number == SIGINT && options.request.grace)) signals.push_back(number);
  }
  return signals;
}

std::optional<Outcome> run_to_end(Session& session, OwnConsole& console, const SignalFd& signals) {
  const Rollback restore_terminal([&] { console.set_raw(false); });  // before anything is said about the end
  while (!session.finished()) {
    PollSet set;
    set.add(signals.fd(), POLLIN, [&] {
      while (const std::optional<int> number = signals.next()) {
        if (number == SIGCONT) console.reassert();
        number == SIGCONT || number == SIGWINCH ? session.resize() : session.signal(*number);
      }
    });
    session.watch(set);
    set.run();
    session.advance();
  }
  return session.collect();
}

Json failure(Json result, std::string_view reason, int exit_code, const Error& error) {
  return add_error_parts(result.set("exit_code", exit_code).set("reason", reason), error);
}

Json result_of(const Client& client, const Session& session) {
  Json result = Json::object({{"v", 1}, {"sandbox", client.record().title()}});
  if (session.process()) result.set("process", *session.process());
  return result.set("stdout_offset", session.output().delivered()[kStdout])
      .set("stderr_offset", session.output().delivered()[kStderr])
      .set("lost_bytes", session.output().lost_bytes());
}

// To the command, a refusal looked like any fault of the network.
std::vector<std::string> advise(const Client& client, Json& result) try {
  const Json advice = client.advice();
  for (const auto& [key, value] : Json(advice).erase("lines").members()) result.set(key, value);
  return advice["lines"].strings();
} catch (const Error& error) {
  return {cat("cannot tell what the gateway refused: ", error.what())};
}

int conclude(const Client& client, const Session& session, const std::optional<Outcome>& outcome,
             const Options& options, ResultFile& results) {
  Json result = result_of(client, session);
  if (!outcome) {
    results.add(result.set("exit_code", 0).set("reason", "detached"));
    print_line(cat(*session.process()));
    return 0;
  }
  add_outcome(result, *outcome);
  const bool wants_advice = exit_code_of(*outcome) != 0 && (!options.no_advice || options.result_file);
  const auto advice = wants_advice ? advise(client, result) : std::vector<std::string>();
  results.add(result);
  if (const std::string reason = explain(*outcome); !reason.empty())
    report(cat(client.record().title(), ": ", reason));
  if (!options.no_advice) std::ranges::for_each(advice, report);
  return exit_code_of(*outcome);
}

int run_session(const Client& client, const Options& options, const SessionRequest& request,
                const SignalFd& signals, ResultFile& results) {
  OwnConsole console;
  Session session(client, request, {STDIN_FILENO, {STDOUT_FILENO, STDERR_FILENO}, &console});
  try {
    const int code = conclude(client, session, run_to_end(session, console, signals), options, results);
    if (session.interrupted()) throw Interrupted{code};
    return code;
  } catch (const Abandoned& abandoned) {
    const int code = kExitSignalBase + abandoned.signal();
    results.add(failure(result_of(client, session), "abandoned", code, abandoned));
    if (*abandoned.what() != '\0') report(client.blame(abandoned).what());
    throw Interrupted{code};
  } catch (const Error& error) {
    results.add(failure(result_of(client, session), "toolkit", kExitToolkit, error));
    throw;
  }
}

std::uint64_t only_detached_process(const Client& client) {
  std::vector<ProcessEntry> entries = list_processes(client);
  std::erase_if(entries, [](const ProcessEntry& entry) { return !entry.detached; });
  if (entries.size() == 1) return entries.front().id;
  throw Error(Exit::usage, {}, cat(entries.empty() ? "no" : "more than one", " command was started with -d"),
              cat("name a process from `space ps ", client.record().title(), '`'));
}

int tool_main(const Options& options) {
  ResultFile results(options.result_file);
  // Outside a session, signals end us as they would any tool. With --grace none may be missed.
  std::optional<SignalFd> signals;
  if (options.request.grace) signals.emplace(signals_for(options));
  try {
    const std::optional<int> code =
        for_each_sandbox(options.sandbox, kExitToolkit, driver::wake, [&](const Client& client) {
          SessionRequest request = options.request;
          if (options.attaches && !request.process) request.process = only_detached_process(client);
          if (signals) return run_session(client, options, request, *signals, results);
          return run_session(client, options, request, SignalFd(signals_for(options)), results);
        });
    if (!code) throw Error(Exit::usage, {}, "no sandbox was named, and stdin held no descriptor");
    if (results.empty())
      results.add(failure(Json::object({{"v", 1}}), "toolkit", *code,
                          Error(Exit::failed, {}, "no sandbox could be used")));
    return *code;
  } catch (const Interrupted& interrupted) {
    return interrupted.exit_code;
  } catch (const Error& error) {
    if (results.empty()) results.add(failure(Json::object({{"v", 1}}), "toolkit", kExitToolkit, error));
    throw;
  }
}

}  // namespace
}  // namespace space::exec

int main(int argc, char** argv) {
  using namespace space;
  return run_tool([&] { return exec::tool_main(exec::parse_options(argc, argv)); },
                  {.failure_code = kExitToolkit});
}

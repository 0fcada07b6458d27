#include "front/e2b/guest_script.h"

#include "client/outcome.h"
#include "common/text.h"
#include "front/verb_run.h"

namespace space::api::e2b {

Command step_command(const Server& server, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"/bin/sh", "-c", server.e2b_script, "step"});
  return {.argv = std::move(arguments), .workdir = "/", .user = "root", .timeout = 30min};
}

std::string run_command(const Errand& errand, const Client& client, const Command& command, const Sink& log,
                        int input) {
  std::string out;
  std::string said;
  const auto take = [&](Stream stream, std::uint64_t, std::string_view bytes) {
    if (stream == kStdout) keep_end(out, bytes, 256 * kKiB);
    keep_end(said, bytes, kKiB);
    if (log) log(bytes);
  };
  Session session(client, {.command = command}, {.input = input, .take = take});
  const Outcome outcome = run_session(errand, session).value();
  if (exit_code_of(outcome) == 0) return out;
  const std::string ending =
      outcome.ending == Ending::exited ? cat("exit status ", outcome.code) : explain(outcome);
  throw Error(
      Exit::failed, {},
      cat(ending.empty() ? cat("signal ", outcome.code) : ending, said.empty() ? "" : ": ", trim(said)));
}

Command start_command(const Server& server) {
  return {.argv = step_command(server, {"start"}).argv, .timeout = 10min};
}

}  // namespace space::api::e2b

#include "remote_verbs/create.h"

#include <unistd.h>

#include <thread>

#include "api_wire/failure.h"
#include "cli/tool.h"
#include "common/file.h"
#include "common/text.h"
#include "pipe/create_flags.h"
#include "pipe/served.h"
#include "pipe/step.h"

namespace space::remote {
namespace {

// For when this machine vanishes, and its tether with it.
constexpr auto kAbandonedAfter = 15min;

struct Made {
  int exit_code;
  std::string id;
};

Made make(const Json& arguments, bool names_only) {
  std::string out;
  const int code = run_served("create", arguments, &out);
  if (out.empty()) return {code};
  const Json descriptor = Json::parse(out, "the server's answer");
  Made made{code, code == 0 ? descriptor["id"].string() : ""};
  try {
    print_descriptor(descriptor, names_only);
  } catch (const Error& error) {
    if (error.system_error() != EPIPE) throw;
  }
  return made;
}

// `space-create keep` takes the idle_ttl away.
void remove_unless_kept(const std::string& id) {
  const Json selection = Json::object({{"names", std::vector{id}}});
  for (const Deadline deadline = kAbandonedAfter; !deadline.passed(); std::this_thread::sleep_for(2s)) {
    try {
      std::string out;
      if (run_served("list", selection, &out) != 0) return;
      if (Json::parse(out, "the server's answer").has("idle_ttl")) run_served("rm", selection, &out);
      return;
    } catch (const Unreachable&) {
      continue;
    }
  }
}

// A server cannot watch a process of ours, so a child does. It makes the request too, and in a session of its
// own: whatever kills the owner meanwhile, it learns which sandbox to remove.
int make_tethered(const Json& arguments, bool names_only, const ProcessId& owner) {
  Pipe result = make_pipe();
  if (check(fork(), "start a process") > 0) {
    result.write.reset();
    const std::string code = read_all(result.read.get(), 1);
    return code.empty() ? static_cast<int>(Exit::failed) : code.front();
  }
  check(setsid(), "start a session");
  std::string id;
  const auto code = static_cast<char>(run_tool(
      [&] {
        const Made made = make(arguments, names_only);
        id = made.id;
        return made.exit_code;
      },
      {.in_pipeline = true}));
  [[maybe_unused]] const ssize_t told = write(result.write.get(), &code, 1);
  result.read.release();
  result.write.release();
  close_range(0, ~0U, 0);
  return run_tool([&] {
    check(chdir("/"), "change directory");
    if (!id.empty() && owner.wait(Deadline::never())) remove_unless_kept(id);
    return 0;
  });
}

}  // namespace

int create(int argc, char** argv) {
  CommandLine line("Has a server make a sandbox.", {"space create --name dev"});
  CreateFlags flags;
  EgressFlags egress;
  std::optional<std::string> tether;
  bool names_only = false;
  flags.add_to(line);
  egress.add_to(line);
  line.option("--tether", "PID", tether, "remove it when this process ends");
  line.flag("-q,--quiet", names_only, "print the name in place of the descriptor");
  line.parse(argc, argv);

  if (flags.image_drive) throw Error(Exit::usage, "--image-drive", "cannot be had through a server");
  Spec spec = flags.spec();
  spec.egress = spec.egress.beneath(egress.parse());
  if (tether && !spec.idle_ttl) spec.idle_ttl = kAbandonedAfter;
  Json arguments = Json::object({{"input", spec.to_json()},
                                 {"secret_values", secret_values(spec.egress.secrets)},
                                 {"needs_command", flags.needs_command}});
  if (flags.keep_for) arguments.set("keep_for", *flags.keep_for);
  if (flags.request_id) arguments.set("request_id", *flags.request_id);
  if (!tether) return make(arguments, names_only).exit_code;
  return make_tethered(arguments, names_only,
                       ProcessId::of(static_cast<pid_t>(parse_count(*tether, "--tether", 1, INT_MAX))));
}

}  // namespace space::remote

// space-build: makes a template from a Dockerfile. See space-build(1).
#include "cli/environment.h"
#include "cli/tool.h"
#include "common/report.h"
#include "common/text.h"
#include "pipe/spec_flags.h"
#include "space-build/packed.h"
#include "template/reference.h"

namespace space {
namespace {

StringMap parse_arguments(const std::vector<std::string>& arguments) {
  std::vector<std::string> assignments;
  for (const std::string& argument : arguments) {
    if (argument.empty() || argument.find('=') != std::string::npos) {
      assignments.push_back(argument);
    } else if (const auto value = variable(argument)) {
      assignments.push_back(cat(argument, '=', *value));
    } else {
      warn(cat("--build-arg ", argument, ": no such variable is set, so the Dockerfile's default stands"));
    }
  }
  return parse_assignments(assignments, "--build-arg");
}

Build parse_build(int argc, char** argv) {
  CommandLine line(
      "Makes a template from a Dockerfile, in a sandbox, and prints its digest.",
      {"space template build app --file Dockerfile --allow example.org",
       "space template build app:test --file docker/Dockerfile --target test --build-arg V=2 ."});
  std::string name;
  std::optional<std::string> dockerfile, context, target;
  std::vector<std::string> arguments;
  bool refresh = false;
  EgressFlags egress;
  SpecFlags machine;
  line.operand("NAME", name, "NAME or NAME:TAG");
  line.operand("CONTEXT", context, "the directory that COPY reads (default: the Dockerfile's)");
  line.option("-f,--file", "DOCKERFILE", dockerfile, "what to build; - is stdin");
  line.option("--build-arg", "K=V", arguments, "a value for an ARG; K alone takes your variable");
  line.option("--target", "STAGE", target, "the stage to stop at (default: the last)");
  line.flag("--refresh", refresh, "run every step again, on today's base images");
  egress.add_to(line);
  std::array<Spec::Option, 3> sizes{Spec::kMachineOptions[0], Spec::kMachineOptions[1],
                                    Spec::kMachineOptions[2]};
  sizes[0].help = "the builder's CPUs (default: 1)";
  sizes[1].help = "its memory (default: 2G)";
  sizes[2].help = "its sparse disk, for the context and the image (default: 32G)";
  machine.add_to(line, sizes);
  line.parse(argc, argv);

  if (!dockerfile) throw Error(Exit::usage, {}, "which Dockerfile?", "give --file");
  Spec sandbox{.memory_bytes = kBuilderMemory, .disk_bytes = kBuilderDisk, .egress = egress.parse()};
  machine.apply_to(sandbox);
  // The gateway would say so too, but the first build takes minutes to get that far.
  for (const CredentialRule& secret : sandbox.egress.secrets) {
    if (!variable(secret.env)) {
      throw Error(Exit::usage, "--secret", cat('$', secret.env, " is not set"),
                  cat("under sudo, add --preserve-env=", secret.env));
    }
  }
  return {full_tag(name), Project(*dockerfile, context, {parse_arguments(arguments), target}), sandbox,
          refresh};
}

int carry_out(const Root& root, const Volume& volume, const Build& build) {
  auto made = build.refresh ? std::nullopt : reuse_template(root, volume, build.name, build.project.key());
  if (made) progress("nothing has changed");
  print_line(made ? made->digest : run_builder(root, volume, build).digest);
  return 0;
}

// For the server: --packed NAME [--refresh]
int packed_main(std::span<char*> arguments) {
  const std::string name = full_tag(arguments.front());
  const Root root = open_root();
  const Volume volume = Volume::open(root);
  const Staging scratch = volume.stage();
  return carry_out(root, volume, receive_build(root, volume, scratch, name, arguments.size() > 1));
}

int build_main(int argc, char** argv) {
  if (is_served() && argc > 2 && argv[1] == std::string_view("--packed"))
    return packed_main({argv + 2, argv + argc});
  const Build build = parse_build(argc, argv);
  if (server_url()) return send_build(build);
  const Root root = open_root();
  return carry_out(root, Volume::open(root), build);
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::build_main(argc, argv); });
}

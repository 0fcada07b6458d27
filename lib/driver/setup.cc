#include "driver/setup.h"

#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "os/process.h"
#include "template/reference.h"

namespace space::driver {
namespace {

void delegate(const Root& root, const std::string& tool, const std::vector<std::string>& arguments) {
  Spawn request{.argv = {tool_path(tool)}, .variables = {{"SPACE_ROOT", root.path()}, {"SPACE_TENANT", ""}}};
  request.argv.insert(request.argv.end(), arguments.begin(), arguments.end());
  // Progress is shown only on a terminal, so there the tool must speak for itself.
  const bool direct = isatty(STDERR_FILENO) != 0;
  const Fd log = memory_file();
  request.fds[STDERR_FILENO] = direct ? STDERR_FILENO : log.get();

  const int status = run(request);
  const std::string said = read_file(log.proc_path());
  if (status == 0) {
    write_all(STDERR_FILENO, said);
    return;
  }

  std::string_view cause = split(trim(said), '\n').back();
  if (cause.starts_with(tool + ": ")) cause.remove_prefix(tool.size() + 2);
  throw Error(exit_from(status), "set-up",
              cause.empty() ? cat(tool, " exited with ", status) : std::string(cause));
}

// Nothing for a template that is not one of ours.
std::optional<std::vector<std::string>> build_arguments(const std::string& reference) {
  if (digest_prefix(reference)) return std::nullopt;
  const std::string tag = full_tag(reference);
  if (tag == full_tag(kDefaultTemplate)) return std::vector<std::string>{"build", tag};
  if (tag != kBuilderTemplate) return std::nullopt;
  return std::vector<std::string>{"build", tag, "--suite=trixie",
                                  "--include=docker.io,docker-cli,docker-buildx,e2fsprogs,jq,xz-utils"};
}

}  // namespace

Installation ensure_installation(const Root& root) {
  if (auto installation = current_installation(root)) return *std::move(installation);
  delegate(root, "space-host", {"setup", "--no-template", "--needed"});
  return last_installation(root);
}

Template ensure_template(const Root& root, const Volume& volume, const std::string& reference) {
  auto found = find_template(root, volume, reference);
  if (const auto arguments = found ? std::nullopt : build_arguments(reference)) {
    delegate(root, "space-template", *arguments);
    found = find_template(root, volume, reference);
  }
  if (!found) throw no_such_template(reference);
  return *std::move(found);
}

}  // namespace space::driver

#include "host/delegate.h"

#include <sys/mman.h>
#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "common/process.h"
#include "common/text.h"

namespace space {

void delegate(const std::string& tool, const std::vector<std::string>& arguments) {
  Spawn request{.argv = {tool_path(tool)}};
  request.argv.insert(request.argv.end(), arguments.begin(), arguments.end());
  // Progress is shown only on a terminal, so there the tool must speak for itself.
  const bool direct = isatty(STDERR_FILENO) != 0;
  const Fd log(check(memfd_create("stderr", MFD_CLOEXEC), "make a memory file"));
  request.fds[STDERR_FILENO] = direct ? STDERR_FILENO : log.get();

  const int status = run(request);
  const std::string said = read_file(log.proc_path());
  if (status == 0) {
    write_all(STDERR_FILENO, said);
    return;
  }
  const Exit code = status <= static_cast<int>(Exit::unsupported) ? static_cast<Exit>(status) : Exit::failed;
  std::string_view cause = split(trim(said), '\n').back();
  if (cause.starts_with(tool + ": ")) cause.remove_prefix(tool.size() + 2);
  throw Error(code, "set-up", cause.empty() ? cat(tool, " exited with ", status) : std::string(cause));
}

}  // namespace space

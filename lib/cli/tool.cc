#include "cli/tool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "cli/command_line.h"
#include "cli/environment.h"
#include "common/fd.h"
#include "common/json.h"
#include "common/report.h"
#include "common/text.h"

namespace space {
namespace {

// A file that took the number of a closed stdout or stderr would get our messages.
void fill_standard_descriptors() {
  for (const int fd : {0, 1, 2}) {
    if (fcntl(fd, F_GETFD) < 0) check(open("/dev/null", O_RDWR), "open", "/dev/null");
  }
}

bool reader_has_gone(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr && ours->system_error() == EPIPE && wait_for(STDOUT_FILENO, 0, 0s);
}

void send_down_the_pipe(const std::exception& error) {
  if (isatty(STDOUT_FILENO) != 0) return;
  const std::string line =
      Json::object({{"v", kDescriptorVersion}, {"error", error_member(error)}}).dump() + '\n';
  // Without a reader, the line on stderr and the exit code are all that is needed.
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, line.data(), line.size());
}

}  // namespace

int run_tool(const std::function<int()>& body, ToolTraits traits) {
  try {
    fill_standard_descriptors();
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGCHLD, SIG_DFL);  // if inherited as ignored, children could not be waited for
    umask(022);
    if (const char* trace = std::getenv("SPACE_TRACE"); trace != nullptr && trace == std::string_view("1"))
      enable_tracing();
    if (is_served()) enable_error_marks();
    return body();
  } catch (const Answered& answered) {
    return answered.exit_code;
  } catch (const std::exception& error) {
    if (reader_has_gone(error)) return 128 + SIGPIPE;
    report_error(error);
    if (traits.in_pipeline) send_down_the_pipe(error);
    return traits.failure_code.value_or(static_cast<int>(exit_code_of(error)));
  }
}

void print_line(std::string_view line) { write_all(STDOUT_FILENO, cat(line, '\n')); }

Json& add_error_parts(Json& object, const Error& error) {
  object.set("message", error.what());
  return object.set("object", error.object()).set("cause", error.cause()).set("remedy", error.remedy());
}

Json error_member(const std::exception& error) {
  Json member = Json::object({{"tool", tool_name()}, {"code", static_cast<int>(exit_code_of(error))}});
  return add_error_parts(member, Error::of(error));
}

}  // namespace space

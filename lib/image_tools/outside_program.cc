#include "image_tools/outside_program.h"

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <array>

#include "btrfs/subvolume.h"
#include "common/error.h"
#include "common/file.h"
#include "common/settings.h"
#include "common/text.h"
#include "os/process.h"

namespace space {
namespace {

StringMap variables_for(const Root& root, const OutsideProgram& program) {
  // cron's PATH lacks the sbin directories, without which dpkg refuses to work.
  StringMap variables{
      {"PATH", root.setting("PATH").value_or("/usr/local/bin") + ":/usr/sbin:/usr/bin:/sbin:/bin"},
      {"TMPDIR", program.scratch_at_tmp ? "/tmp" : program.scratch}};
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    // apt reads only the lower-case names.
    if (const auto value = proxy_setting(root.settings(), name))
      variables[name] = variables[lower_case(name)] = *value;
  }
  for (const char* name : {"SSL_CERT_FILE", "SSL_CERT_DIR", "REGISTRY_AUTH_FILE"}) {
    if (const auto value = root.setting(name)) variables[name] = *value;
  }
  return variables;
}

void enter_own_mounts(const OutsideProgram& program) {
  check(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "make mounts private");
  check(mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr), "mount", "/proc");
  if (program.scratch_at_tmp) {
    check(chmod(program.scratch.c_str(), 01777), "open up", program.scratch);
    check(mount(program.scratch.c_str(), "/tmp", nullptr, MS_BIND, nullptr), "mount", "/tmp");
    check(chdir("/"), "change directory");
  }
}

void read_lines(const Fd& pipe, const std::function<void(std::string_view)>& on_line) {
  std::string pending;
  std::array<char, 4096> buffer;
  while (const std::size_t length = read_some(pipe.get(), buffer)) {
    pending.append(buffer.data(), length);
    for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos; pending.erase(0, end + 1)) {
      on_line(std::string_view(pending).substr(0, end));
    }
  }
  if (!pending.empty()) on_line(pending);
}

}  // namespace

Staging stage_work(const Volume& volume) {
  for (const std::string& path : volume.abandoned_staging()) delete_subvolume(path);
  return volume.stage();
}

ProgramResult run_outside_program(const Root& root, const OutsideProgram& program) {
  const Fd output = memory_file();
  Pipe messages = make_pipe();
  const ProcessId child =
      spawn({.argv = program.argv,
             .variables = variables_for(root, program),
             .fds = {{STDOUT_FILENO, output.get()}, {STDERR_FILENO, messages.write.get()}},
             .namespaces = CLONE_NEWNS | CLONE_NEWPID,
             .prepare = [&] { enter_own_mounts(program); }});
  messages.write.reset();
  read_lines(messages.read, program.on_message);
  const bool succeeded = wait_for_child(child.pid) == 0;
  return {succeeded, read_file(output.proc_path())};
}

}  // namespace space

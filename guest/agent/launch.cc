#include "agent/launch.h"

#include <grp.h>
#include <linux/sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "agent/account.h"
#include "agent/browser_trust.h"
#include "agent/container.h"
#include "agent/trust.h"
#include "agent/trust_variables.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"

namespace space::agent {
namespace {

using StandardFds = std::array<Fd, 3>;

Fd duplicate(const Fd& fd) { return Fd(check(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), "copy a descriptor")); }

StandardFds connect_terminal(const Command& command, const std::string& pts, Launched& ours) {
  ours.terminal = open_file(pts + "/ptmx", O_RDWR | O_NOCTTY);
  check(unlockpt(ours.terminal.get()), "unlock the terminal");
  const Fd slave(
      check(ioctl(ours.terminal.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open the terminal"));
  set_window_size(ours.terminal, *command.terminal);
  termios modes{};
  check(tcgetattr(slave.get(), &modes), "examine the terminal");
  modes.c_iflag |= IUTF8;
  check(tcsetattr(slave.get(), TCSANOW, &modes), "set up the terminal");
  if (command.takes_input) ours.input = duplicate(ours.terminal);
  ours.output[kStdout] = duplicate(ours.terminal);
  return {duplicate(slave), duplicate(slave), duplicate(slave)};
}

StandardFds connect_pipes(const Command& command, Launched& ours) {
  Pipe input = command.takes_input ? make_pipe() : Pipe{.read = open_file("/dev/null", O_RDONLY)};
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  // Fewer switches between the command and us. It costs memory only while it is full.
  for (const Fd* bulk : {&input.read, &out.read}) fcntl(bulk->get(), F_SETPIPE_SZ, 2 * kMaxData);
  ours.input = std::move(input.write);
  ours.output = {std::move(out.read), std::move(err.read)};
  return {std::move(input.read), std::move(out.write), std::move(err.write)};
}

void reset_signals() {
  std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void take_descriptors(const StandardFds& fds, const Command& command, uid_t uid) {
  for (int number = 0; const Fd& fd : fds) {
    // Opening /dev/stdout checks the owner of the pipe or terminal behind it.
    const bool is_null_device = number == STDIN_FILENO && !command.takes_input;
    if (uid != 0 && !is_null_device) check(fchown(fd.get(), uid, -1), "hand over a descriptor");
    check(dup2(fd.get(), number++), "copy a descriptor");
  }
  if (command.terminal) check(ioctl(STDIN_FILENO, TIOCSCTTY, 0), "take the terminal");
}

void set_environment(const Command& command, const Account& account) {
  StringMap variables = parse_variables(command.environment);
  variables.insert({{"PATH", kDefaultPath}, {"HOME", account.home}});
  if (utsname names{}; uname(&names) == 0) variables.emplace("HOSTNAME", names.nodename);
  if (!account.name.empty()) variables.insert({{"USER", account.name}, {"LOGNAME", account.name}});
  clearenv();
  for (const auto& [name, value] : trusting_environment(std::move(variables), command.workdir))
    check(setenv(name.c_str(), value.c_str(), 1), "set the variable", name);
}

void become(const Account& account) {
  check(setgroups(account.groups.size(), account.groups.data()), "set the groups");
  check(setgid(account.gid), "set the group");
  check(setuid(account.uid), "set the user");
}

[[noreturn]] void give_up(const Fd& verdict, Ending ending, std::string_view reason) {
  if (!verdict) {
    report(reason);
    _exit(ending == Ending::not_found ? 127 : 126);
  }
  const std::string text = cat(static_cast<char>(ending), reason.substr(0, PIPE_BUF - 1));
  _exit(write(verdict.get(), text.data(), text.size()) < 0 ? 125 : 126);
}

void enter_guest(const Command& command, const StandardFds& fds) {
  const Account account = find_account(command.user);
  set_environment(command, account);  // while its warnings still go to the console
  take_descriptors(fds, command, account.uid);
  become(account);
  list_nss_database(account.home);
  if (!command.workdir.empty()) check(chdir(command.workdir.c_str()), "enter the directory", command.workdir);
}

// Returns the program to run. A container's first process says that it is ready, and waits to be started.
std::string enter_container(const Container& container, const Command& command, const StandardFds& fds,
                            Fd& verdict) {
  container.set_environment(command);
  take_descriptors(fds, command, container.uid());
  container.join_namespaces();
  // It may wait for long, and among processes that must not have the agent's descriptors.
  close_range(STDERR_FILENO + 1, verdict.get() - 1, 0);
  close_range(verdict.get() + 1, ~0U, 0);
  container.enter(command);
  std::optional<std::string> program = find_executable(command.argv[0]);
  // In runc's words, by which the engines choose their exit codes.
  if (!program)
    give_up(verdict, Ending::not_found, cat("exec: \"", command.argv[0], "\": executable file not found"));
  container.await_start([&] { verdict.reset(); });
  return *std::move(program);
}

[[noreturn]] void run_child(const Command& command, const std::optional<Container>& container,
                            const StandardFds& fds, Fd& verdict) {
  try {
    check(setsid(), "start a session");
    reset_signals();
    const std::string program =
        container ? enter_container(*container, command, fds, verdict) : command.argv[0];
    if (!container) enter_guest(command, fds);
    std::vector<char*> argv;
    argv.reserve(command.argv.size() + 1);
    for (const std::string& argument : command.argv) argv.push_back(const_cast<char*>(argument.c_str()));
    argv.push_back(nullptr);
    (container ? execv : execvp)(program.c_str(), argv.data());
    if (errno != ENOENT) throw Error::from_errno("run", argv[0]);
    const bool is_there = program.find('/') != std::string::npos && access(program.c_str(), F_OK) == 0;
    give_up(verdict, Ending::not_found,
            cat(argv[0], is_there ? ": its interpreter or dynamic loader is missing" : ": no such command"));
  } catch (const std::exception& error) {
    give_up(verdict, Ending::cannot_run, error.what());
  }
}

// Moving a process into a cgroup afterwards would wait for an RCU grace period, tens of milliseconds.
pid_t fork_into(const Fd& cgroup, std::uint64_t namespaces = 0) {
  clone_args arguments{.flags = CLONE_INTO_CGROUP | namespaces,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<__u64>(cgroup.get())};
  return static_cast<pid_t>(check(syscall(SYS_clone3, &arguments, sizeof arguments), "start a process"));
}

}  // namespace

Launched launch(const Command& command, const Fd& cgroup) {
  Launched ours;
  std::optional<Container> container;
  if (command.containment) container.emplace(*command.containment);
  const StandardFds theirs = command.terminal
                                 ? connect_terminal(command, container ? container->pts() : "/dev/pts", ours)
                                 : connect_pipes(command, ours);
  Pipe verdict = make_pipe();
  ours.verdict = std::move(verdict.read);
  for (const Fd* fd : {&ours.input, &ours.output[kStdout], &ours.output[kStderr], &ours.verdict}) {
    if (*fd) set_nonblocking(fd->get());
  }
  if (!container) refresh_trust();
  ours.pid = container
                 ? container->fork([&](std::uint64_t namespaces) { return fork_into(cgroup, namespaces); })
                 : fork_into(cgroup);
  if (ours.pid == 0) run_child(command, container, theirs, verdict.write);
  return ours;
}

void set_window_size(const Fd& terminal, WindowSize size) {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns};
  check(ioctl(terminal.get(), TIOCSWINSZ, &window), "resize the terminal");
}

}  // namespace space::agent

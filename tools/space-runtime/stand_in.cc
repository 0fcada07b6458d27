#include "space-runtime/stand_in.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "client/outcome.h"
#include "common/file.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"
#include "os/signal_fd.h"
#include "os/unix_socket.h"
#include "pipe/terminal.h"

namespace space::runtime {
namespace {

// But for those that are about our own children and descriptors, and the one that starts a container.
std::vector<int> passed_signals() {
  std::vector<int> signals;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    const bool is_reserved = number > SIGSYS && number < SIGRTMIN;
    if (!is_reserved && number != SIGCHLD && number != SIGPIPE && number != SIGCONT)
      signals.push_back(number);
  }
  return signals;
}

[[noreturn]] void be_stand_in(const std::function<int(const Ready&)>& body, Fd verdict, pid_t parent) {
  try {
    // Until it is ready it ends with its caller, and so takes along all that it has made.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent) _exit(1);
    close_range(STDERR_FILENO + 1, verdict.get() - 1, 0);
    close_range(verdict.get() + 1, ~0U, 0);
    check(setsid(), "start a session");
    check(chdir("/"), "enter", "/");
    _exit(body([&] {
      prctl(PR_SET_PDEATHSIG, 0);
      write_all(verdict.get(), std::string(1, static_cast<char>(Exit::ok)));
      verdict.reset();
    }));
  } catch (const std::exception& error) {
    const std::string text = cat(static_cast<char>(exit_code_of(error)), error.what());
    if (!verdict || write(verdict.get(), text.data(), text.size()) < 0) report(error.what());
    _exit(kExitSignalBase + SIGKILL);
  }
}

bool is_null_device(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);
}

}  // namespace

ProcessId fork_stand_in(const std::function<int(const Ready& ready)>& body) {
  Pipe verdict = make_pipe();
  const pid_t parent = getpid();
  const pid_t child = check(fork(), "start a process");
  if (child == 0) be_stand_in(body, std::move(verdict.write), parent);
  verdict.write.reset();
  ProcessId stand_in = ProcessId::of(child);
  // Not to its end, which the stand-in's own children may hold off.
  std::array<char, 1> code{static_cast<char>(Exit::failed)};
  read_some(verdict.read.get(), code);
  if (code[0] == static_cast<char>(Exit::ok)) return stand_in;
  const std::string cause = read_all(verdict.read.get(), kDefaultFileLimit);
  const int status = wait_for_child(child);
  throw Error(static_cast<Exit>(code[0]), {},
              cause.empty() ? cat("its stand-in exited with ", status) : cause);
}

int wait_in_foreground(const ProcessId& stand_in) {
  const SignalFd signals(passed_signals());
  while (const Fd end = stand_in.open()) {
    PollSet set;
    set.add(end.get(), POLLIN, [] {});
    set.add(signals.fd(), POLLIN, [&] { stand_in.signal(signals.next().value_or(0)); });
    set.run();
  }
  return wait_for_child(stand_in.pid);
}

void open_console(const std::string& socket_path, WindowSize size) {
  const Fd master = open_file("/dev/ptmx", O_RDWR | O_NOCTTY);
  check(unlockpt(master.get()), "unlock the terminal");
  const Fd slave(check(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open the terminal"));
  // From the start, since echo is the business of the guest's terminal.
  termios modes{};
  check(tcgetattr(slave.get(), &modes), "examine the terminal");
  cfmakeraw(&modes);
  check(tcsetattr(slave.get(), TCSANOW, &modes), "set up the terminal");
  const winsize window{.ws_row = size.rows, .ws_col = size.columns};
  check(ioctl(slave.get(), TIOCSWINSZ, &window), "resize the terminal");
  check(ioctl(slave.get(), TIOCSCTTY, 0), "take the terminal");
  check(send_with(connect_unix(socket_path).get(), "/dev/ptmx", {master.get()}), "send the terminal",
        socket_path);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    check(dup2(slave.get(), fd), "copy a descriptor");
}

Outcome stand_in_for(const Client& client, Command command, const Companion::Duties& duties,
                     const std::function<void(const Session&)>& on_launch) {
  command.takes_input = !is_null_device(STDIN_FILENO);
  // containerd opens it only for reading.
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (is_null_device(fd)) check(dup2(open_file("/dev/null", O_WRONLY).get(), fd), "copy a descriptor");
  }
  if (command.terminal) command.terminal = window_size();
  // It is never destroyed: a signal that came after the end would change our exit code.
  const SignalFd& signals =
      *new SignalFd(passed_signals());  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
  OwnConsole console;
  Session session(client, {.command = command}, {STDIN_FILENO, {STDOUT_FILENO, STDERR_FILENO}, &console});
  std::optional<Companion> companion;
  Fd companions_end;
  Deadline may_replace = 0s;
  while (!session.finished()) {
    PollSet set;
    set.add(companions_end.get(), POLLIN, [&] { companions_end.reset(); });
    if (companion && !companions_end) set.wake_by(may_replace);
    set.add(signals.fd(), POLLIN, [&] {
      while (const std::optional<int> number = signals.next())
        number == SIGWINCH&& command.terminal ? session.resize() : session.forward(*number, false);
    });
    session.watch(set);
    set.run();
    if (session.has_attached() && !companions_end && may_replace.passed()) {
      if (!companion) on_launch(session);
      companion.emplace(client, session.process().value(), duties);
      companions_end = companion->process().open();
      may_replace = 1s;
    }
    session.advance();
  }
  Outcome outcome = session.collect().value();
  if (!session.has_attached())
    throw Error(outcome.ending == Ending::not_found ? Exit::not_found : Exit::failed, {}, outcome.detail);
  return outcome;
}

void echo_oom_kill(const Cgroup& cgroup) {
  constexpr std::size_t kRoom = 8 * kMiB;
  constexpr std::size_t kTooMuch = 256 * kMiB;
  cgroup.limit_memory_growth(kRoom);
  const pid_t victim = check(fork(), "start a process");
  if (victim > 0) return void(wait_for_child(victim));
  const Fd score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  void* memory = mmap(nullptr, kTooMuch, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (write(score.get(), "1000", 4) > 0 && memory != MAP_FAILED) std::memset(memory, 1, kTooMuch);
  _exit(0);
}

}  // namespace space::runtime

#include "os/process.h"

#include <grp.h>
#include <linux/sched.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

std::vector<std::string> environment_for(const Spawn& request) {
  std::vector<std::string> all = request.env.value_or(std::vector<std::string>());
  for (char** entry = environ; !request.env && *entry != nullptr; ++entry) all.emplace_back(*entry);
  for (const auto& [name, value] : request.variables) {
    const std::string start = name + '=';
    std::erase_if(all, [&](const std::string& entry) { return entry.starts_with(start); });
    all.push_back(start + value);
  }
  return all;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// Everything moves out of the way first, since a source may have the number of another's target.
void arrange_descriptors(std::map<int, int> fds, Fd& keep) {
  const int above = fds.rbegin()->first + 1;
  keep = Fd(check(fcntl(keep.get(), F_DUPFD_CLOEXEC, above), "duplicate a descriptor"));
  for (auto& [target, source] : fds)
    source = check(fcntl(source, F_DUPFD_CLOEXEC, above), "pass a descriptor");
  check(close_range(0, ~0U, CLOSE_RANGE_CLOEXEC), "close descriptors");
  for (const auto& [target, source] : fds) check(dup2(source, target), "pass a descriptor");
}

[[noreturn]] void become_child(const Spawn& request, const std::string& program, Fd failure) {
  try {
    reset_signals();
    const Fd null = open_file("/dev/null", O_RDWR);
    if (request.detach) {
      check(setsid(), "start a session");
      check(chdir("/"), "change directory");
    }
    if (request.prepare) request.prepare();
    // After prepare, because a change of uid clears it.
    if (!request.detach) check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie a child to its parent");
    std::map<int, int> fds = request.fds;
    for (const int standard : {0, 1, 2}) fds.emplace(standard, null.get());
    arrange_descriptors(std::move(fds), failure);
    execve(program.c_str(), pointers_to(request.argv).data(), pointers_to(environment_for(request)).data());
    throw Error::from_errno("execute", program);
  } catch (const std::exception& error) {
    const std::string message = cat(static_cast<char>(exit_code_of(error)), error.what());
    _exit(write(failure.get(), message.data(), message.size()) < 0 ? 126 : 127);
  }
}

pid_t clone_for(const Spawn& request) {
  if (request.cgroup < 0)
    return request.namespaces == 0
               ? fork()
               : static_cast<pid_t>(syscall(SYS_clone, request.namespaces | SIGCHLD, 0, 0, 0, 0));
  clone_args arguments{.flags = request.namespaces | CLONE_INTO_CGROUP,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<__u64>(request.cgroup)};
  return static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
}

std::string last_lines(const Fd& file) {
  constexpr off_t kTail = 600;
  lseek(file.get(), std::max<off_t>(0, lseek(file.get(), 0, SEEK_END) - kTail), SEEK_SET);
  const std::string tail = read_all(file.get(), kDefaultFileLimit);
  std::vector<std::string> lines;
  for (const std::string_view line : split(trim(tail), '\n')) lines.emplace_back(trim(line));
  if (lines.size() > 3) lines.erase(lines.begin(), lines.end() - 3);
  return join(lines, "; ");
}

const std::string& install_prefix() {
  static const std::string prefix = [] {
    const std::string directory = parent_of(read_link("/proc/self/exe").value());
    return parent_of(directory.ends_with("/libexec/space") ? parent_of(directory) : directory);
  }();
  return prefix;
}

}  // namespace

const std::string& boot_id() {
  static const std::string id(trim(read_file("/proc/sys/kernel/random/boot_id")));
  return id;
}

std::optional<ProcessStatus> process_status(pid_t pid) {
  const auto text = read_if_exists(cat("/proc/", pid, "/stat"));
  if (!text) return std::nullopt;
  // The name, which is field 2, may hold anything. The state is field 3, and the start time field 22.
  const std::size_t name_start = text->find('(') + 1;
  const std::size_t name_end = text->rfind(')');
  const auto fields = split(std::string_view(*text).substr(name_end + 2), ' ');
  return ProcessStatus{text->substr(name_start, name_end - name_start), fields.at(0).at(0),
                       parse_number(fields.at(19)).value()};
}

ProcessId ProcessId::of(pid_t pid) {
  const auto status = process_status(pid);
  if (!status) throw Error(Exit::not_found, cat("process ", pid), "no such process");
  return {pid, status->start_ticks, boot_id()};
}

bool ProcessId::stopped() const {
  const auto status = process_status(pid);
  return status && status->state == 'T' && alive();
}

Fd ProcessId::open() const {
  if (pid <= 0 || boot != boot_id()) return {};
  // The pidfd comes first: if the start time is right afterwards, the pidfd is of the right process.
  Fd pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!pidfd && errno != ESRCH && errno != EINVAL && errno != ENOENT) {
    throw Error::from_errno("open", cat("process ", pid));
  }
  const auto status = pidfd ? process_status(pid) : std::nullopt;
  if (!status || status->start_ticks != start_ticks || wait_for(pidfd.get(), POLLIN, 0s)) return {};
  return pidfd;
}

void ProcessId::signal(int number) const {
  const Fd pidfd = open();
  if (pidfd && syscall(SYS_pidfd_send_signal, pidfd.get(), number, nullptr, 0) < 0 && errno != ESRCH) {
    throw Error::from_errno("signal", cat("process ", pid));
  }
}

bool ProcessId::wait(Deadline deadline) const {
  const Fd pidfd = open();
  return !pidfd || wait_for(pidfd.get(), POLLIN, deadline);
}

ProcessId spawn(const Spawn& request) {
  const auto program = find_program(request.program.empty() ? request.argv.at(0) : request.program);
  if (!program) throw Error(Exit::unsupported, request.argv[0], "not installed", "see space doctor");
  Pipe failure = make_pipe();
  const pid_t pid = clone_for(request);
  if (check(pid, "start", *program) == 0) {
    failure.read.reset();
    become_child(request, *program, std::move(failure.write));
  }
  failure.write.reset();
  const std::string message = read_all(failure.read.get(), kDefaultFileLimit);
  if (message.empty()) return ProcessId::of(pid);
  wait_for_child(pid);
  throw Error(static_cast<Exit>(message[0]), {}, message.substr(1));
}

int wait_for_child(pid_t pid) {
  int status = 0;
  check(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), "wait for a child");
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string output_of(Spawn request) {
  const Fd errors = memory_file();
  Pipe output = make_pipe();
  request.fds[STDOUT_FILENO] = output.write.get();
  request.fds.emplace(STDERR_FILENO, errors.get());
  const ProcessId child = spawn(request);
  output.write.reset();
  std::string bytes = read_all(output.read.get(), kDefaultFileLimit);
  const int status = wait_for_child(child.pid);
  if (status == 0) return bytes;
  const std::string said = last_lines(errors);
  throw Error(Exit::failed, request.argv[0], said.empty() ? cat("exited with ", status) : said);
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  // cron's PATH lacks the sbin directories.
  const char* own = std::getenv("PATH");
  const std::string path = cat(own != nullptr ? own : "", ":/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  for (const std::string_view directory : split(path, ':')) {
    std::string candidate = cat(directory, '/', name);
    if (directory.starts_with('/') && access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

std::string tool_path(std::string_view name) { return cat(install_prefix(), "/bin/", name); }
std::string helper_path(std::string_view name) { return cat(install_prefix(), "/libexec/space/", name); }
std::string data_path(std::string_view name) { return cat(install_prefix(), "/share/space/", name); }

void become_user(uid_t uid) {
  check(setgroups(0, nullptr), "drop groups");
  check(setresgid(uid, uid, uid), "change group");
  check(setresuid(uid, uid, uid), "change user");
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
}

}  // namespace space

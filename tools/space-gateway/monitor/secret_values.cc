#include "monitor/secret_values.h"

#include <poll.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "common/error.h"
#include "common/file.h"
#include "common/report.h"
#include "monitor/programs.h"

namespace space {
namespace {

constexpr auto kRunTimeout = 30s;
// So that a guest cannot make a failing command run without pause.
constexpr auto kFailureCache = 1s;
constexpr std::size_t kMaxWaiting = 4096;
constexpr off_t kMaxLogBytes = 512L * 1024;

std::string version_of(const std::string& path) {
  const struct stat status = status_of(path).value_or((struct stat){});
  return cat(status.st_ino, ' ', status.st_mtim.tv_sec, ' ', status.st_mtim.tv_nsec);
}

std::vector<std::string> program_environment(const Root& root) {
  const passwd* user = getpwuid(0);
  return {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
          cat("HOME=", user != nullptr ? user->pw_dir : "/root"), "SPACE_ROOT=" + root.path()};
}

std::vector<std::string> program_of(const SecretFile& file) {
  // The command is a line of shell that root gave to `space secret set`.
  if (file.source == SecretSource::command) return {"/bin/sh", "-c", file.reference};
  return {path_of(Program::aws_secret), file.reference, file.json_key};
}

// On stdin, because an environment shows in /proc.
Fd input_of(const SecretFile& file) { return memory_file(file.body.reveal()); }

}  // namespace

int SecretValues::Run::end_process() {
  output_watch.reset();
  exit_watch.reset();
  output.reset();
  exit.reset();
  if (pid == 0) return 0;
  kill(-pid, SIGKILL);
  return wait_for_child(std::exchange(pid, 0));
}

// The detail goes to the operator, in gateway.log. The guest decides how often, so that file is cut here.
std::string SecretValues::complain(const std::string& name, std::string_view detail) {
  const std::string line = cat("secret ", name, ": ", detail);
  const bool cut = lseek(STDERR_FILENO, 0, SEEK_END) > kMaxLogBytes && ftruncate(STDERR_FILENO, 0) == 0;
  if (cut) last_complaints_.clear();
  if (std::exchange(last_complaints_[name], line) != line) report(line);
  return cat("the secret ", name, " has no usable value; the sandbox's gateway.log on the host says why");
}

void SecretValues::fetch(const std::string& name, const std::string& host, const Done& done) {
  Secret value;
  std::string reason;
  try {
    const std::optional<SecretFile> file = read_secret_file(files_.secret(name));
    if (!file) {
      reason = cat("the secret ", name, " is not set");
    } else if (!file->may_go_to(host)) {
      reason = cat("the secret ", name, " may not go to ", host);
    } else if (file->source == SecretSource::value) {
      value = clean_value(file->body, {});
    } else if (file->source == SecretSource::file) {
      value = clean_value(read_secret(file->reference), file->reference);
    } else {
      return fetch_from_program(name, *file, done);
    }
  } catch (const Error& error) {
    reason = complain(name, error.what());
  }
  done(std::move(value), reason);
}

void SecretValues::fetch_from_program(const std::string& name, const SecretFile& file, const Done& done) {
  const std::string key = cat(name, ' ', version_of(files_.secret(name)));
  if (!runs_.contains(key)) {
    auto started = std::make_unique<Run>();
    started->name = name;
    started->cache = file.cache;
    start(key, *started, file);
    runs_.emplace(key, std::move(started));
  }
  Run& run = *runs_.at(key);
  if (run.pid == 0) return done(Secret(run.value.reveal()), run.failure);
  if (run.waiting.size() >= kMaxWaiting) return done({}, cat("too many requests wait for the secret ", name));
  run.waiting.push_back(done);
}

void SecretValues::start(const std::string& key, Run& run, const SecretFile& file) {
  Pipe output = make_pipe();
  const Fd input = input_of(file);
  Spawn program{.argv = program_of(file),
                .env = program_environment(files_.root()),
                .fds = {{STDIN_FILENO, input.get()}, {STDOUT_FILENO, output.write.get()}}};
  // A user's command could print the value there, under `set -x` for one.
  if (file.source == SecretSource::aws) program.fds[STDERR_FILENO] = STDERR_FILENO;
  program.prepare = [&] {
    check(setpgid(0, 0), "start a process group");
    // If the directory has gone, a command that does not need it still works.
    if (chdir(file.directory.c_str()) < 0) check(chdir("/"), "change directory");
  };
  run.pid = spawn(program).pid;
  run.output = std::move(output.read);
  run.exit = Fd(check(static_cast<int>(syscall(SYS_pidfd_open, run.pid, 0)), "watch a process"));
  run.output_watch = loop_.watch(run.output.get(), EPOLLIN, [this, key, &run] { read_output(key, run); });
  // The exit, not the end of the output: a helper that the command started may hold the pipe for ever.
  run.exit_watch = loop_.watch(run.exit.get(), EPOLLIN, [this, key, &run] {
    if (run.output_watch.active() && wait_for(run.output.get(), POLLIN, 0s)) return;
    finish(key, run, {});
  });
  run.timer = loop_.after(kRunTimeout, [this, key, &run] { finish(key, run, "its source timed out"); });
}

void SecretValues::read_output(const std::string& key, Run& run) {
  try {
    if (!read_more(run.output.get(), run.value, 0s)) run.output_watch.reset();
  } catch (const Error& error) {
    finish(key, run, error.what());
  }
}

void SecretValues::finish(const std::string& key, Run& run, std::string failure) {
  const int status = run.end_process();
  const Secret output = std::move(run.value);
  if (failure.empty() && status != 0) failure = cat("its source exited with ", status);
  try {
    if (failure.empty()) run.value = clean_value(output, {});
  } catch (const Error& error) {
    failure = error.what();
  }
  if (!failure.empty()) run.failure = complain(run.name, failure);
  run.timer = loop_.after(failure.empty() ? run.cache : kFailureCache, [this, key] { runs_.erase(key); });
  for (const Done& done : std::exchange(run.waiting, {})) done(Secret(run.value.reveal()), run.failure);
}

}  // namespace space

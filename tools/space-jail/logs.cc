#include "space-jail/logs.h"

#include <sched.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "root/guest_end.h"
#include "sandbox/netns.h"

namespace space {

Logs::File::File(const std::string& path)
    : fd(open_file(path, O_RDWR | O_CREAT)), start(lseek(fd.get(), 0, SEEK_END)) {}

std::string Logs::File::text() const {
  const std::string all = read_file(fd.proc_path());
  return std::ssize(all) >= start ? all.substr(start) : all;
}

Logs::Logs(const Sandbox& sandbox, const Cgroup& cgroup, const Fd& netns)
    : fifo_(sandbox.root().run_dir(sandbox.id()) + "/vmm.fifo"),
      console_file_(sandbox.path("console.log")),
      log_file_(sandbox.path("vmm.log")) {
  // A FIFO, because Firecracker takes its log by path.
  remove_file(fifo_);
  check(mkfifo(fifo_.c_str(), 0600), "make", fifo_);
  check(chown(fifo_.c_str(), sandbox_uid(netns, Role::vmm), 0), "hand over", fifo_);
  const Fd log_reader = open_file(fifo_, O_RDONLY | O_NONBLOCK);
  log_ = open_file(fifo_, O_WRONLY);
  const Fd guest_end = open_file(sandbox.path(kGuestEndFile), O_WRONLY | O_CREAT | O_TRUNC);
  const Fd disk_errors = open_file(sandbox.path(kDiskErrorsFile), O_WRONLY | O_CREAT);
  Pipe console = make_pipe();
  console_ = std::move(console.write);

  logger_ = cgroup.spawn({
      .argv = {helper_path("space-logger"), cat(sandbox_uid(netns, Role::logger))},
      .env = std::vector<std::string>{},
      .fds = {{3, console.read.get()},
              {4, log_reader.get()},
              {5, console_file_.fd.get()},
              {6, log_file_.fd.get()},
              {7, guest_end.get()},
              {8, disk_errors.get()}},
      .detach = true,
      .prepare = [&] { check(setns(netns.get(), CLONE_NEWNET), "enter the network namespace"); },
  });
}

std::string Logs::last_words() {
  console_.reset();
  log_.reset();
  if (!logger_.wait(1s)) return {};
  const std::string console = console_file_.text();
  for (const char* sign : {"space-agent: ", "Kernel panic"}) {
    const std::size_t start = console.find(sign);
    if (start != std::string::npos) return std::string(trim(split(console.substr(start, 200), '\n').front()));
  }
  const std::string log = log_file_.text();
  return std::string(trim(split(trim(log.empty() ? console : log), '\n').back().substr(0, 200)));
}

}  // namespace space

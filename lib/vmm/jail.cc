#include "vmm/jail.h"

#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "os/unix_socket.h"

namespace space {
namespace {

void limit(int resource, rlim_t value) {
  const rlimit both{value, value};
  check(setrlimit(resource, &both), "set a resource limit");
}

}  // namespace

ProcessId Jail::spawn(Spawn request) const {
  request.env.emplace();
  request.detach = true;
  request.namespaces = CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS;
  request.fds[STDERR_FILENO] = log_fd;
  request.prepare = [this, furnish = std::move(request.prepare)] {
    check(setns(netns.get(), CLONE_NEWNET), "enter the network namespace");
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_FSIZE, largest_file_bytes);
    limit(RLIMIT_NOFILE, 2048);
    check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
    check(mount("jail", mount_point.c_str(), "tmpfs", MS_NOSUID, "mode=755,size=48m,nr_inodes=256"), "mount",
          mount_point);
    furnish();
  };
  return cgroup.spawn(request);
}

void bind_into_jail(const std::string& source, const std::string& target, Binding binding) {
  struct stat status{};
  check(stat(source.c_str(), &status), "examine", source);
  make_directories(S_ISDIR(status.st_mode) ? target : parent_of(target), 0755);
  if (!S_ISDIR(status.st_mode)) touch(target);
  check(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), "bind", source);
  const unsigned long flags = MS_NOSUID | MS_NODEV | (binding == Binding::write ? 0 : MS_RDONLY) |
                              (binding == Binding::execute ? 0 : MS_NOEXEC);
  check(mount(nullptr, target.c_str(), nullptr, MS_REMOUNT | MS_BIND | flags, nullptr), "restrict", target);
}

Fd connect_into_jail(const ProcessId& process, const char* name) {
  const Fd socket_file = open_file(cat("/proc/", process.pid, "/root/", name), O_PATH | O_NOFOLLOW);
  struct stat status{};
  check(fstat(socket_file.get(), &status), "examine", name);
  if (!S_ISSOCK(status.st_mode)) throw Error(Exit::failed, name, "the VMM's socket is not a socket");
  Fd connection = connect_unix(socket_file.proc_path());
  ucred peer{};
  socklen_t length = sizeof peer;
  check(getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length), "identify", name);
  if (peer.pid != process.pid || !process.alive()) throw Error(Exit::failed, name, "not the VMM's socket");
  return connection;
}

void Backoff::wait() {
  pollfd entry{.fd = pidfd_.get(), .events = POLLIN};
  const timespec delay{.tv_nsec = std::chrono::nanoseconds(delay_).count()};
  if (!pidfd_ || ppoll(&entry, 1, &delay, nullptr) > 0) throw Error(Exit::failed, {}, "the VM has ended");
  delay_ = std::min<std::chrono::microseconds>(delay_ * 9 / 8, 100ms);
}

}  // namespace space

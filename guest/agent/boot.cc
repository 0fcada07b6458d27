#include "agent/boot.h"

#include <malloc.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "agent/drives.h"
#include "agent/system_file.h"
#include "common/error.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"

namespace space::agent {
namespace {

constexpr const char* kNewRoot = "/sysroot";
constexpr unsigned long kInert = MS_NOSUID | MS_NODEV | MS_NOEXEC;

void mount_at(const std::string& path, const char* type, unsigned long flags, const char* options = nullptr) {
  make_directories(path, 0755);
  check(mount(type, path.c_str(), type, flags, options), cat("mount ", type), path);
}

void copy_entry(const std::string& source, const std::string& copy) {
  const struct stat status = status_of(source).value();
  if (S_ISDIR(status.st_mode)) {
    make_directories(copy);
    copy_tree(source, copy);
  } else if (S_ISLNK(status.st_mode)) {
    check(symlink(read_link(source).value().c_str(), copy.c_str()), "make the link", copy);
  } else if (S_ISREG(status.st_mode)) {
    write_all(open_file(copy, O_WRONLY | O_CREAT).get(), read_file(source));
  } else {
    return;
  }
  check(lchown(copy.c_str(), status.st_uid, status.st_gid), "change the owner", copy);
  if (!S_ISLNK(status.st_mode)) check(chmod(copy.c_str(), status.st_mode & ALLPERMS), "set the mode", copy);
}

void make_shared_directory(const char* path) {
  if (mkdir(path, 0700) == 0) chmod(path, S_ISVTX | ACCESSPERMS);
}

// Returns whether no child is left. SIGCHLD is blocked, so none can end unnoticed between the two calls.
bool reap_all(Deadline deadline) {
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  while (!deadline.passed()) {
    const pid_t pid = waitpid(-1, nullptr, WNOHANG);
    if (pid < 0) return true;
    const auto left = deadline.remaining().count();
    const timespec timeout{.tv_sec = left / 1000, .tv_nsec = left % 1000 * 1'000'000};
    if (pid == 0) sigtimedwait(&child_ended, nullptr, &timeout);
  }
  return false;
}

}  // namespace

void copy_tree(const std::string& from, const std::string& to) {
  for (const std::string& name : list_directory(from))
    attempt([&] { copy_entry(cat(from, '/', name), cat(to, '/', name)); });
}

void attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

void mount_kernel_file_systems() {
  umask(022);
  mount_at("/dev", "devtmpfs", MS_NOSUID, "mode=755");
  const int console = check(open("/dev/console", O_RDWR | O_NOCTTY), "open", "/dev/console");
  for (const int fd : {0, 1, 2}) dup2(console, fd);
  if (console > 2) close(console);
  mount_at("/proc", "proc", kInert);
  mount_at("/sys", "sysfs", kInert);
}

void enter_root_disk() {
  mount_disk(kNewRoot);
  for (const char* path : {"/dev", "/proc", "/sys"}) {
    const std::string moved = cat(kNewRoot, path);
    make_directories(moved, 0755);
    check(mount(path, moved.c_str(), nullptr, MS_MOVE, nullptr), "mount", path);
  }
  // pivot_root(2) cannot leave an initramfs.
  check(chdir(kNewRoot), "enter", kNewRoot);
  check(mount(".", "/", nullptr, MS_MOVE, nullptr), "move the root");
  check(chroot("."), "change the root");
}

void mount_scratch_file_systems() {
  mount_at("/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666");
  // Half of the memory, but no less than Docker gives.
  const long shared_bytes = std::max(64L << 20U, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
  mount_at("/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, cat("mode=1777,size=", shared_bytes).c_str());
  attempt([] { mount_at("/dev/mqueue", "mqueue", kInert); });
  mount_at("/sys/fs/cgroup", "cgroup2", kInert);

  const Fd image_run = open_if_exists("/run", O_PATH);
  mount_at("/run", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=20%");
  // A container sees what its image has there. Packages leave directories that a service manager would make
  // again at boot, and there is none.
  if (image_run) attempt([&] { copy_tree(image_run.proc_path(), "/run"); });
  // A file system of its own, so that a full /run cannot keep a sandbox from taking on its identity.
  mount_at("/run/space", "tmpfs", kInert, "mode=755,size=16m");

  make_shared_directory("/run/lock");
  make_shared_directory("/tmp");
}

void tune_process() {
  std::signal(SIGPIPE, SIG_IGN);
  // Buffers of a few hundred kilobytes come and go all the time. By default each would be faulted in afresh.
  mallopt(M_MMAP_THRESHOLD, 1U << 20U);
  mallopt(M_TRIM_THRESHOLD, 4U << 20U);
}

void warm_page_cache() {
  for (const char* path :
       {"/etc/passwd", "/etc/group", "/etc/ld.so.cache", "/bin/sh", "/lib64/ld-linux-x86-64.so.2",
        "/lib/x86_64-linux-gnu/libc.so.6", "/lib64/libc.so.6", "/lib/ld-musl-x86_64.so.1"}) {
    attempt([&] { read_system_file(path); });
  }
}

void halt_system() {
  kill(-1, SIGTERM);
  kill(-1, SIGCONT);
  if (!reap_all(3s)) {
    kill(-1, SIGKILL);
    reap_all(5s);
  }
  sync_drives();
  make_drives_read_only();
}

}  // namespace space::agent

#include "agent/identity.h"

#include <linux/random.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "agent/boot.h"
#include "agent/system_file.h"
#include "agent/trust.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

// Replaced by a rename when the id changes, and only then, so a program can wait for a fork with inotify.
constexpr const char* kInstanceFile = "/run/space/instance";
constexpr std::string_view kHostsMark = " # this sandbox";

// Opened at boot, so that reseeding does not depend on what has become of /dev.
const Fd& random_device() {
  static const Fd device = open_file("/dev/urandom", O_WRONLY);
  return device;
}

void set_clock(const Message& request) {
  const timespec now{.tv_sec = static_cast<time_t>(request.number(Field::seconds)),
                     .tv_nsec = static_cast<long>(request.number(Field::nanoseconds))};
  check(clock_settime(CLOCK_REALTIME, &now), "set the clock");
}

void reseed(const Message& request) {
  struct {
    int bits;
    int length;
    std::array<char, 256> bytes;
  } pool{};  // a rand_pool_info, with room for its flexible member
  pool.length = static_cast<int>(
      request.bytes(Field::entropy, pool.bytes.size()).copy(pool.bytes.data(), pool.bytes.size()));
  pool.bits = 8 * pool.length;
  check(ioctl(random_device().get(), RNDADDENTROPY, &pool), "add entropy");
  // Without this, forks would go on giving the same bytes until the generator's next scheduled reseed.
  check(ioctl(random_device().get(), RNDRESEEDCRNG), "reseed the generator");
}

void write_names(const std::string& hostname, const std::string& machine_id) {
  check(sethostname(hostname.data(), hostname.size()), "set the hostname");
  attempt([&] { write_system_file("/etc/hostname", hostname + '\n'); });
  attempt([&] {
    edit_system_file("/etc/hosts", [&](std::string_view old) { return hosts_with(old, hostname); });
  });
  attempt([&] { write_system_file("/etc/machine-id", machine_id + '\n'); });
  // D-Bus reads its own copy first, where an image has one.
  constexpr const char* kBusId = "/var/lib/dbus/machine-id";
  attempt([&] {
    if (exists(kBusId)) write_system_file(kBusId, machine_id + '\n');
  });
}

}  // namespace

std::string hosts_with(std::string_view hosts, const std::string& hostname) {
  std::string result;
  if (hosts.find("localhost") == std::string_view::npos) {
    result = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n";
  }
  if (hosts.ends_with('\n')) hosts.remove_suffix(1);
  if (!hosts.empty()) {
    for (const std::string_view line : split(hosts, '\n')) {
      if (!line.ends_with(kHostsMark)) result += cat(line, '\n');
    }
  }
  return cat(result, "127.0.1.1\t", hostname, kHostsMark, '\n');
}

void prepare_identity_files() {
  random_device();
  write_names("sandbox", "uninitialized");  // the word that machine-id(5) has for this
  attempt(prepare_trust);
}

bool assume_identity(const Message& request) {
  set_clock(request);
  reseed(request);

  // A mere resume writes nothing, and so respects what the guest's owner has changed since.
  static std::string hostname;
  static std::string machine_id;
  const std::string new_hostname = request.text(Field::hostname, HOST_NAME_MAX);
  const std::string new_machine_id = request.text(Field::machine_id);
  const bool is_new_machine = new_machine_id != machine_id;
  if (is_new_machine || new_hostname != hostname) write_names(new_hostname, new_machine_id);
  hostname = new_hostname;
  machine_id = new_machine_id;

  if (const std::string ca = request.text(Field::ca, kMaxData); !ca.empty()) trust_ca(ca);
  if (is_new_machine)
    attempt([] { replace_file(kInstanceFile, machine_id + '\n', Durability::crash, 0644); });
  return is_new_machine;
}

}  // namespace space::agent

#include "agent/usage.h"

#include <sys/statvfs.h>

#include <numeric>
#include <thread>

#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

namespace space::agent {
namespace {

// Those on the line that begins with `word`.
std::vector<std::uint64_t> numbers_after(std::string_view text, std::string_view word) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(word)) continue;
    for (const std::string_view part : split(line, ' ')) {
      if (const auto number = parse_number(part)) numbers.push_back(*number);
    }
  }
  return numbers;
}

// All ticks so far, and the busy ones.
std::pair<std::int64_t, std::int64_t> cpu_ticks() {
  const std::vector<std::uint64_t> ticks = numbers_after(read_file("/proc/stat"), "cpu ");
  const std::uint64_t all = std::reduce(ticks.begin(), ticks.end());
  return {all, all - ticks.at(3) - ticks.at(4)};  // idle, and waiting for a drive
}

}  // namespace

Message measure_usage() {
  const auto [all_before, busy_before] = cpu_ticks();
  std::this_thread::sleep_for(100ms);
  const auto [all, busy] = cpu_ticks();
  const std::string memory = read_file("/proc/meminfo");
  const auto bytes = [&](std::string_view word) { return numbers_after(memory, word).at(0) * kKiB; };
  struct statvfs disk{};
  check(statvfs("/", &disk), "examine the disk");
  Message answer(Type::done);
  answer
      .add(Field::cpu_permille,
           std::clamp<std::int64_t>(1000 * (busy - busy_before) / std::max<std::int64_t>(all - all_before, 1),
                                    0, 1000))
      .add(Field::memory_total, bytes("MemTotal:"))
      .add(Field::memory_used, bytes("MemTotal:") - bytes("MemAvailable:"))
      .add(Field::memory_cached, bytes("Cached:"))
      .add(Field::disk_total, disk.f_blocks * disk.f_frsize)
      .add(Field::disk_used, (disk.f_blocks - disk.f_bfree) * disk.f_frsize);
  return answer;
}

}  // namespace space::agent

// A sandbox's audit log: JSON Lines in two files, the current one and the one before it.
#pragma once

#include <string>
#include <string_view>

#include "common/fd.h"
#include "common/json.h"
#include "common/units.h"

namespace space {

inline std::string previous_audit_log(const std::string& path) { return path + ".1"; }

// Every byte outside printable ASCII as %XX, so that a guest's text is inert wherever it is shown.
std::string inert(std::string_view text);

// The writing side, of which there is one at a time: the monitor.
class AuditLog {
 public:
  static constexpr std::uint64_t kFileBytes = 8 * kMiB;

  explicit AuditLog(std::string path, std::uint64_t file_bytes = kFileBytes);

  // An entry with its version and time, to which the caller adds the rest.
  static Json entry(std::string_view event);
  void add(const Json& entry);
  // Writes what was added. A full disk does not stop the gateway: the log later says how much was lost.
  void flush();

 private:
  void append(std::string_view lines);

  std::string path_;
  std::uint64_t file_bytes_;
  Fd file_;
  std::uint64_t size_ = 0;
  std::string pending_;
  std::uint64_t lost_ = 0;
};

}  // namespace space

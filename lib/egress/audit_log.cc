#include "egress/audit_log.h"

#include <unistd.h>

#include <algorithm>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

std::string now_with_milliseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
  std::string text = format_time(milliseconds / 1000);
  return text.insert(text.size() - 1, "." + std::to_string(1000 + milliseconds % 1000).substr(1));
}

// A write that was cut short leaves half a line, which the next would run into.
std::uint64_t cut_unfinished_line(const Fd& file) {
  off_t size = check(lseek(file.get(), 0, SEEK_END), "seek in the audit log");
  const off_t original = size;
  for (char last = 0; size > 0 && pread(file.get(), &last, 1, size - 1) == 1 && last != '\n';) --size;
  if (size != original) check(ftruncate(file.get(), size), "mend the audit log");
  return static_cast<std::uint64_t>(size);
}

}  // namespace

std::string inert(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c >= ' ' && c <= '~') {
      result += c;
    } else {
      result += '%' + to_hex({&c, 1});
    }
  }
  return result;
}

AuditLog::AuditLog(std::string path, std::uint64_t file_bytes)
    : path_(std::move(path)), file_bytes_(file_bytes) {}

Json AuditLog::entry(std::string_view event) {
  return Json::object({{"v", 1}, {"time", now_with_milliseconds()}, {"event", event}});
}

void AuditLog::add(const Json& entry) { (pending_ += entry.dump()) += '\n'; }

void AuditLog::flush() {
  if (pending_.empty()) return;
  const std::string lines = std::exchange(pending_, {});
  try {
    if (lost_ != 0) append(entry("lost").set("entries", lost_).dump() + '\n');
    lost_ = 0;
    append(lines);
  } catch (const Error&) {
    lost_ += static_cast<std::uint64_t>(std::ranges::count(lines, '\n'));
    file_.reset();
  }
}

void AuditLog::append(std::string_view lines) {
  const auto open = [&] {
    file_ = open_file(path_, O_RDWR | O_APPEND | O_CREAT);
    size_ = cut_unfinished_line(file_);
  };
  if (!file_) open();
  if (size_ != 0 && size_ + lines.size() > file_bytes_) {
    const bool discards = exists(previous_audit_log(path_));
    check(rename(path_.c_str(), previous_audit_log(path_).c_str()), "rotate", path_);
    open();
    if (discards) append(entry("rotated").set("reason", "the oldest entries were discarded").dump() + '\n');
  }
  write_all(file_.get(), lines);
  size_ += lines.size();
}

}  // namespace space

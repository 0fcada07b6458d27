#include "gateway_state/audit_log.h"

#include <unistd.h>

#include <algorithm>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

constexpr std::size_t kUsualLineBytes = 384;

// A write that was cut short leaves half a line, which the next would run into.
std::uint64_t cut_unfinished_line(const Fd& file) {
  off_t size = check(lseek(file.get(), 0, SEEK_END), "seek in the audit log");
  const off_t original = size;
  for (char last = 0; size > 0 && pread(file.get(), &last, 1, size - 1) == 1 && last != '\n';) --size;
  if (size != original) check(ftruncate(file.get(), size), "mend the audit log");
  return static_cast<std::uint64_t>(size);
}

}  // namespace

std::string audit_time() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto milliseconds = std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
  // Under load, a hundred entries come in the same millisecond.
  thread_local std::pair<std::int64_t, std::string> last;
  if (std::exchange(last.first, milliseconds) != milliseconds) {
    std::string& text = last.second = format_time(milliseconds / 1000);
    text.insert(text.size() - 1, "." + std::to_string(1000 + milliseconds % 1000).substr(1));
  }
  return last.second;
}

AuditEntry::AuditEntry(std::string_view event) {
  members_.reserve(kUsualLineBytes);
  members_ += R"({"v":1)";
  set("time", audit_time()).set("event", event);
}

void AuditEntry::add_key(std::string_view key) { members_.append(",\"").append(key).append("\":"); }

void AuditEntry::add_text(std::string_view text) {
  members_ += '"';
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  for (;;) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    members_ += text.substr(0, plain);
    if (plain == text.size()) break;
    const char c = text[plain];
    members_ += c == '"' || c == '\\' ? cat('\\', c) : '%' + to_hex({&c, 1});
    text.remove_prefix(plain + 1);
  }
  members_ += '"';
}

AuditEntry& AuditEntry::set(std::string_view key, std::string_view text) {
  if (text.empty()) return *this;
  add_key(key);
  add_text(text);
  return *this;
}

AuditEntry& AuditEntry::set(std::string_view key, const std::vector<std::string>& texts) {
  if (texts.empty()) return *this;
  add_key(key);
  for (const std::string& text : texts) {
    members_ += &text == &texts.front() ? '[' : ',';
    add_text(text);
  }
  members_ += ']';
  return *this;
}

AuditEntry& AuditEntry::set(std::string_view key, std::uint64_t number) {
  add_key(key);
  members_ += std::to_string(number);
  return *this;
}

AuditEntry& AuditEntry::set_true(std::string_view key) {
  add_key(key);
  members_ += "true";
  return *this;
}

AuditLog::AuditLog(std::string path, std::uint64_t file_bytes)
    : path_(std::move(path)), file_bytes_(file_bytes) {}

void AuditLog::flush() {
  if (pending_.empty()) return;
  const std::string lines = std::exchange(pending_, {});
  try {
    if (lost_ != 0) append(AuditEntry("lost").set("entries", lost_).line());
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
    if (discards) append(AuditEntry("rotated").set("reason", "the oldest entries were discarded").line());
  }
  write_all(file_.get(), lines);
  size_ += lines.size();
}

}  // namespace space

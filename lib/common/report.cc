#include "common/report.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "common/text.h"

namespace space {
namespace {

constexpr std::size_t kLongestMarkedLine = 65536;

bool tracing = false;
bool error_marks = false;

void write_line(const std::string& line) {
  // A failure to write to stderr has nowhere to be reported.
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace

std::string_view tool_name() { return program_invocation_short_name; }

void report(std::string_view message) { write_line(cat(tool_name(), ": ", printable(message), '\n')); }

void report_error(const std::exception& error) {
  if (error_marks) {
    const Error parts = Error::of(error);
    write_line(cat(kErrorMark, '\t', static_cast<int>(parts.code()), '\t', printable(parts.object()), '\t',
                   printable(parts.cause()), '\t', printable(parts.remedy()), '\n'));
  }
  report(error.what());
}

void enable_error_marks() { error_marks = true; }

std::string ErrorMarks::take_out(std::string_view bytes) {
  std::string rest;
  for (const char byte : bytes) {
    if (!line_) {
      byte == kErrorMark ? void(line_.emplace()) : rest.push_back(byte);
    } else if (byte != '\n') {
      if (line_->size() < kLongestMarkedLine) line_->push_back(byte);
    } else {
      const std::vector<std::string_view> parts = split(*line_, '\t');
      const std::uint64_t code = parts.size() == 5 ? parse_number(parts[1]).value_or(0) : 0;
      if (!first_error_ && code > 0 && code < 256)
        first_error_.emplace(exit_from(static_cast<int>(code)), parts[2], parts[3], parts[4]);
      line_.reset();
    }
  }
  return rest;
}

void warn(std::string_view message) { report(cat("warning: ", message)); }

void progress(std::string_view message) {
  if (isatty(STDERR_FILENO) != 0) report(message);
}

void enable_tracing() { tracing = true; }

Trace::~Trace() {
  if (!tracing) return;
  const auto tenths = (std::chrono::steady_clock::now() - start_) / std::chrono::microseconds(100);
  report(cat("trace: ", step_, ": ", tenths / 10, '.', tenths % 10, " ms"));
}

}  // namespace space

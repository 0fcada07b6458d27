// Everything that a tool says on stderr. Each line is one write, made safe for a terminal.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.h"

namespace space {

std::string_view tool_name();

void report(std::string_view message);    // "tool: message"
void warn(std::string_view message);      // "tool: warning: message"
void progress(std::string_view message);  // like report, but only on a terminal

// Like report(error.what()). Once marks are enabled, as in a tool that the server runs, a line for the server
// comes first. It has the error in its parts, and begins with a byte that no other line can have.
void report_error(const std::exception& error);
void enable_error_marks();
constexpr char kErrorMark = '\x1e';

// Reads the stderr of such a tool.
class ErrorMarks {
 public:
  // Returns what is meant for the user.
  std::string take_out(std::string_view bytes);
  const std::optional<Error>& first_error() const { return first_error_; }

 private:
  std::optional<std::string> line_;  // a marked one, which has not ended yet
  std::optional<Error> first_error_;
};

void enable_tracing();

// Once tracing is enabled, prints how long its scope took.
class Trace {
 public:
  explicit Trace(std::string step) : step_(std::move(step)) {}
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

 private:
  std::string step_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace space

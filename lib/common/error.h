#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace space {

// The exit codes of every tool but space-exec. They are a public interface.
enum class Exit {
  ok = 0,
  failed = 1,
  usage = 2,        // bad usage or input
  not_found = 3,    // no such object
  conflict = 4,     // wrong state, or a name that is taken
  unsupported = 5,  // this host cannot do it
};

// The one error type. what() reads "object: cause (remedy)"; the shared main adds the tool's name.
class Error : public std::runtime_error {
 public:
  Error(Exit code, std::string_view object, std::string_view cause, std::string_view remedy = {});

  // "object: cannot OPERATION: strerror(number)".
  static Error from_errno(std::string_view operation, std::string_view object, int number = errno);

  Exit code() const { return code_; }
  // The errno behind this error, or 0.
  int system_error() const { return system_error_; }

 private:
  Exit code_;
  int system_error_ = 0;
};

// Returns a system call's result, or throws Error::from_errno if it is negative.
template <typename Result>
Result check(Result result, std::string_view operation, std::string_view object = {}) {
  if (result < 0) throw Error::from_errno(operation, object);
  return result;
}

// The exit code for any exception: its own if it is an Error.
Exit exit_code_of(const std::exception& error);

}  // namespace space

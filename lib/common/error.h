#pragma once

#include <cerrno>
#include <memory>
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
  conflict = 4,     // wrong state, a name that is taken, or a wait that reached its deadline
  unsupported = 5,  // this host cannot do it
  denied = 6,       // the caller's token or its tenant's allowance does not permit it
};

// The one error type. what() reads "object: cause (remedy)"; the shared main adds the tool's name.
class Error : public std::runtime_error {
 public:
  Error(Exit code, std::string_view object, std::string_view cause, std::string_view remedy = {});

  // `inner` as the cause of a wider failure. Its object and remedy stand unless others are given.
  Error(Exit code, std::string_view object, const Error& inner, std::string_view remedy = {});

  // Any exception as an Error.
  static Error of(const std::exception& error);
  // "object: cannot OPERATION: strerror(number)".
  static Error from_errno(std::string_view operation, std::string_view object, int number = errno);

  Exit code() const { return code_; }
  const std::string& object() const { return parts_->object; }
  const std::string& cause() const { return parts_->cause; }
  const std::string& remedy() const { return parts_->remedy; }
  // The errno behind this error, or 0.
  int system_error() const { return system_error_; }

 private:
  struct Parts {
    std::string object;
    std::string cause;
    std::string remedy;
  };

  Exit code_;
  std::shared_ptr<const Parts> parts_;  // shared, so that copying an Error cannot throw
  int system_error_ = 0;
};

// Returns a system call's result, or throws Error::from_errno if it is negative.
template <typename Result>
Result check(Result result, std::string_view operation, std::string_view object = {}) {
  if (result < 0) throw Error::from_errno(operation, object);
  return result;
}

// What one of our tools meant by this exit status.
constexpr Exit exit_from(int status) {
  return status <= static_cast<int>(Exit::denied) ? static_cast<Exit>(status) : Exit::failed;
}

// The exit code for any exception: its own if it is an Error.
Exit exit_code_of(const std::exception& error);

}  // namespace space

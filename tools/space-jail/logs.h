#pragma once

#include <string>

#include "sandbox/cgroup.h"
#include "sandbox/sandbox.h"

namespace space {

// The pipes that a new VMM writes to, and the process that keeps their ends in console.log and vmm.log.
class Logs {
 public:
  Logs(const Sandbox& sandbox, const Cgroup& cgroup, const Fd& netns);

  int console_fd() const { return console_.get(); }
  int log_fd() const { return log_.get(); }
  const std::string& log_fifo() const { return fifo_; }

  // If the VMM has ended: the line, of all that it and the guest wrote, that best says why.
  std::string last_words();

 private:
  struct File {
    Fd fd;
    off_t start;  // what lies before is from an earlier launch

    explicit File(const std::string& path);
    std::string text() const;
  };

  std::string fifo_;
  File console_file_;
  File log_file_;
  Fd console_;
  Fd log_;
  ProcessId logger_;
};

}  // namespace space

#pragma once

#include <exception>
#include <functional>
#include <utility>

#include "common/report.h"

namespace space {

// Undoes a step when its scope is left before commit(). An undo that fails is a warning, so that the first
// error is the one that the user gets.
class Rollback {
 public:
  explicit Rollback(std::function<void()> undo) : undo_(std::move(undo)) {}
  Rollback(const Rollback&) = delete;
  Rollback& operator=(const Rollback&) = delete;
  ~Rollback() {
    try {
      if (undo_) undo_();
    } catch (const std::exception& error) {
      warn(error.what());
    }
  }

  void commit() { undo_ = nullptr; }

 private:
  std::function<void()> undo_;
};

}  // namespace space

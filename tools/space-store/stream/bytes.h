// The two ends of a stream of bytes, from which every transfer is put together.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/error.h"
#include "common/fd.h"

namespace space {

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void write(std::string_view bytes) = 0;
};

class Source {
 public:
  virtual ~Source() = default;
  // Returns 0 at the end.
  virtual std::size_t read(std::span<char> buffer) = 0;
  // Fewer than `count` only at the end.
  std::string read_up_to(std::size_t count);
  // Throws damaged() at the end.
  std::string read_exactly(std::size_t count);
};

// The descriptor stays the caller's.
class FdSink : public Sink {
 public:
  explicit FdSink(int fd) : fd_(fd) {}
  void write(std::string_view bytes) override { write_all(fd_, bytes); }

 private:
  int fd_;
};

class FdSource : public Source {
 public:
  explicit FdSource(Fd file) : file_(std::move(file)) {}
  std::size_t read(std::span<char> buffer) override { return read_some(file_.get(), buffer); }

 private:
  Fd file_;
};

// Exit::usage: "the stream is damaged: CAUSE".
Error damaged(std::string_view cause);

// Numbers in a stream are eight bytes, least significant first.
constexpr std::size_t kNumberBytes = 8;
std::string encode_number(std::uint64_t number);
// Takes one off the front of `bytes`.
std::uint64_t take_number(std::string_view& bytes);

}  // namespace space

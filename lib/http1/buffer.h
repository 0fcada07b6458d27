#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace space {

// A queue of contiguous bytes. It may have held a credential, so storage is wiped when it is given up.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { release(); }

  std::string_view view() const { return {storage_ + begin_, size()}; }
  std::span<char> bytes() { return {storage_ + begin_, size()}; }
  std::size_t size() const { return end_ - begin_; }
  bool empty() const { return begin_ == end_; }

  void append(std::string_view bytes);
  // Empties `other` onto the end of this one: without a copy if this one is empty.
  void take_all(Buffer& other);
  // Room for `size` bytes at the end; `commit` says how many of them were written.
  char* prepare(std::size_t size);
  void commit(std::size_t size);

  void consume(std::size_t size);
  void truncate(std::size_t size) { end_ = begin_ + size; }
  void clear() { begin_ = end_ = 0; }
  // Lets an idle connection cost no buffer memory.
  void release_if_empty();

  // The memory that this thread's buffers have written to.
  static std::size_t total_bytes();

 private:
  void release();
  void swap(Buffer& other) noexcept;

  char* storage_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t written_ = 0;  // the highest `end_` so far: what must be wiped
};

}  // namespace space

#include "http1/buffer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace space {
namespace {

// The sum of every buffer's `written_`. A buffer stays in its thread.
std::size_t& total_written() {
  static thread_local std::size_t total = 0;
  return total;
}

}  // namespace

std::size_t Buffer::total_bytes() { return total_written(); }

void Buffer::append(std::string_view bytes) {
  if (bytes.empty()) return;
  std::memcpy(prepare(bytes.size()), bytes.data(), bytes.size());
  commit(bytes.size());
}

void Buffer::take_all(Buffer& other) {
  if (other.empty()) return;
  if (empty()) {
    swap(other);
  } else {
    append(other.view());
  }
  other.clear();
}

char* Buffer::prepare(std::size_t size) {
  if (size <= capacity_ - end_) return storage_ + end_;
  const std::size_t held = this->size();
  // Sliding only when at least as much was consumed as is held keeps the cost of copying linear.
  if (held + size <= capacity_ && begin_ >= held) {
    std::memcpy(storage_, storage_ + begin_, held);
  } else {
    constexpr std::size_t kSmallest = 1000;
    Buffer larger;
    larger.capacity_ = std::max(kSmallest, 2 * held + size);
    // Not operator new, whose delete would wipe, and so make resident, the part that was never written.
    larger.storage_ = static_cast<char*>(std::malloc(larger.capacity_));
    if (larger.storage_ == nullptr) throw std::bad_alloc();
    larger.written_ = view().copy(larger.storage_, held);
    total_written() += held;
    swap(larger);
  }
  begin_ = 0;
  end_ = held;
  return storage_ + end_;
}

void Buffer::commit(std::size_t size) {
  end_ += size;
  if (end_ <= written_) return;
  total_written() += end_ - written_;
  written_ = end_;
}

void Buffer::consume(std::size_t size) {
  begin_ += size;
  if (empty()) clear();
}

void Buffer::release_if_empty() {
  if (empty()) release();
}

void Buffer::release() {
  if (storage_ == nullptr) return;
  explicit_bzero(storage_, written_);
  total_written() -= written_;
  std::free(std::exchange(storage_, nullptr));
  capacity_ = begin_ = end_ = written_ = 0;
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(storage_, other.storage_);
  std::swap(capacity_, other.capacity_);
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(written_, other.written_);
}

}  // namespace space

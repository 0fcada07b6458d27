// Hides keys that an origin echoes. Each byte of an echo becomes '*', so lengths and framing stay true:
// Content-Length, gRPC messages, WebSocket frames.
#pragma once

#include <bitset>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "http1/buffer.h"

namespace space::front {

// Some keys, in each of the forms in which they are recognised.
class KeyPatterns {
 public:
  struct Match {
    std::size_t begin;
    std::size_t size;
  };

  // No key is empty.
  explicit KeyPatterns(std::span<const std::string> keys = {});

  // In no order, and perhaps with repeats.
  std::vector<Match> find(std::string_view text) const;
  void mask(std::string& text) const;
  // The length of the longest end of `text` that more text could turn into a match.
  std::size_t partial_match(std::string_view text) const;
  std::size_t shortest() const { return shortest_; }

 private:
  void find_between(std::string_view text, std::size_t begin, std::size_t end,
                    std::vector<Match>& found) const;

  std::vector<std::string> patterns_;
  std::size_t shortest_ = std::string::npos;
  std::bitset<1U << 16U> grams_;  // the hash of every four bytes in a row of any pattern
};

// Masks keys in a stream, wherever its pieces are cut.
class StreamRedactor {
 public:
  explicit StreamRedactor(std::shared_ptr<const KeyPatterns> patterns) : patterns_(std::move(patterns)) {}

  // Empties `piece` onto `out`, but for an end that looks like the start of a key.
  void pass(Buffer& piece, Buffer& out);
  void finish(Buffer& out);
  const KeyPatterns& patterns() const { return *patterns_; }
  bool has_masked() const { return has_masked_; }
  bool is_holding() const { return !held_.empty(); }

 private:
  std::shared_ptr<const KeyPatterns> patterns_;
  std::string tail_;  // the stream's partial match, as the origin sent it
  std::string held_;  // the end of `tail_` that has not been passed on, masked
  bool has_masked_ = false;
};

}  // namespace space::front

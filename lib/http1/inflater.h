#pragma once

#include <memory>

#include "http1/buffer.h"

struct z_stream_s;

namespace space {

// Decodes the gzip and deflate content codings, a bounded piece at a time.
class Inflater {
 public:
  Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  // Adds at most `limit` bytes to `out`. If it adds fewer, `input` is used up. False if that is corrupt.
  bool inflate(Buffer& input, Buffer& out, std::size_t limit);
  bool is_mid_stream() const { return mid_stream_; }

 private:
  std::unique_ptr<z_stream_s> stream_;
  bool mid_stream_ = false;
};

}  // namespace space

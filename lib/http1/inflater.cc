#include "http1/inflater.h"

#include <zlib.h>

#include <new>

namespace space {

Inflater::Inflater() : stream_(std::make_unique<z_stream>()) {
  // In a gateway the window holds echoed keys, so it comes from the heap that is wiped there.
  stream_->zalloc = [](void*, uInt count, uInt size) {
    return operator new(std::size_t{count} * size, std::nothrow);
  };
  stream_->zfree = [](void*, void* block) { operator delete(block); };
  constexpr int kDetectGzipOrZlib = 32;
  if (inflateInit2(stream_.get(), MAX_WBITS + kDetectGzipOrZlib) != Z_OK) throw std::bad_alloc();
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

bool Inflater::inflate(Buffer& input, Buffer& out, std::size_t limit) {
  while (limit > 0 && (mid_stream_ || !input.empty())) {
    stream_->next_in = reinterpret_cast<Bytef*>(input.bytes().data());
    stream_->avail_in = static_cast<uInt>(input.size());
    stream_->next_out = reinterpret_cast<Bytef*>(out.prepare(limit));
    stream_->avail_out = static_cast<uInt>(limit);
    const int result = ::inflate(stream_.get(), Z_SYNC_FLUSH);
    input.consume(input.size() - stream_->avail_in);
    out.commit(limit - stream_->avail_out);
    limit = stream_->avail_out;

    mid_stream_ = result != Z_STREAM_END;
    if (mid_stream_) return result == Z_OK || result == Z_BUF_ERROR;
    inflateReset(stream_.get());  // another gzip member may follow
  }
  return true;
}

}  // namespace space

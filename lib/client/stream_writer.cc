#include "client/stream_writer.h"

#include <utility>

#include "common/text.h"

namespace space {

void StreamWriter::accept(const Message& message) {
  if (!std::exchange(begun_, true)) {
    message.expect(Type::file);
  } else if (message.type() == Type::file_data) {
    fill_hole_up_to(message.number(Field::offset));
    write(message.bytes(Field::data, kMaxData));
  } else {
    fill_hole_up_to(message.expect(Type::file_end).number(Field::size));
    finished_ = true;
  }
}

void StreamWriter::fill_hole_up_to(std::uint64_t offset) {
  if (offset < position_ - start_) throw Violation("a file's data is out of order");
  while (const std::uint64_t left = offset - (position_ - start_))
    write(std::string(std::min<std::uint64_t>(left, kMaxData), '\0'));
}

void StreamWriter::write(std::string_view bytes) {
  if (bytes.size() > limit_ - position_)
    throw Error(Exit::failed, {}, cat("the copy is larger than ", limit_, " bytes"));
  position_ += bytes.size();
  if (position_ <= delivered_) return;
  bytes.remove_prefix(bytes.size() - (position_ - delivered_));
  stream_(bytes);
  delivered_ = position_;
}

}  // namespace space

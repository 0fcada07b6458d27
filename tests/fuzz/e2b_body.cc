// The bodies that E2B's SDKs send: an upload in parts, and a stream of messages.
#include "front/e2b/connect.h"
#include "front/e2b/multipart.h"
#include "fuzz.h"

namespace space {
namespace {

api::Source in_pieces(std::string_view text, std::size_t size) {
  return [=]() mutable {
    const std::string_view piece = text.substr(0, size);
    text.remove_prefix(piece.size());
    return piece;
  };
}

std::vector<std::string> parts_of(const api::Source& source) {
  api::e2b::Multipart reader("multipart/form-data; boundary=b", source);
  std::vector<std::string> parts;
  while (const auto disposition = reader.next_part()) {
    parts.push_back(api::e2b::parameter_of(*disposition, "filename").value_or(""));
    for (std::string_view piece; !(piece = reader.read()).empty();) parts.back() += piece;
  }
  return parts;
}

std::vector<std::string> messages_of(const api::Source& source) {
  api::e2b::MessageReader reader(source, [](std::size_t) {});
  std::vector<std::string> messages;
  while (const auto message = reader.next()) messages.push_back(message->dump());
  return messages;
}

}  // namespace

void fuzz(std::string_view input) {
  for (const auto read : {parts_of, messages_of}) {
    require(unless_refused([&] { return read(in_pieces(input, 3)); }) ==
                unless_refused([&] { return read(in_pieces(input, input.size())); }),
            "it does not matter how the body is cut");
  }
}

}  // namespace space

// A multipart/form-data body, read as it comes.
#pragma once

#include "front/guest_files.h"

namespace space::api::e2b {

// The value of `name` in a header such as Content-Type.
std::optional<std::string> parameter_of(std::string_view header, std::string_view name);

// Each function throws Exit::usage for a body that is malformed or cut short.
class Multipart {
 public:
  Multipart(std::string_view content_type, Source source);

  // The Content-Disposition of the next part, after whatever is left of this one. Nothing after the last.
  std::optional<std::string> next_part();
  // The next piece of the part, as a Source gives it. A small part comes whole.
  std::string_view read();

 private:
  void fill();
  std::string take_line();

  Source source_;
  std::string delimiter_;
  std::string buffer_ = "\r\n";  // so that the first delimiter is like the others
  std::size_t given_ = 0;        // of the buffer, by the last read()
};

}  // namespace space::api::e2b

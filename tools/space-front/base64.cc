#include "space-front/base64.h"

#include <openssl/evp.h>

namespace space::front {
namespace {

using Coder = int(unsigned char*, const unsigned char*, int);

std::optional<std::string> convert(Coder coder, std::string_view input) {
  std::string output(input.size() / 3 * 4 + 5, '\0');  // enough either way, with the encoder's final NUL
  const int size =
      coder(reinterpret_cast<unsigned char*>(output.data()),
            reinterpret_cast<const unsigned char*>(input.data()), static_cast<int>(input.size()));
  if (size < 0) return std::nullopt;
  output.resize(static_cast<std::size_t>(size));
  return output;
}

}  // namespace

std::string base64_encode(std::string_view bytes) { return convert(EVP_EncodeBlock, bytes).value(); }

std::optional<std::string> base64_decode(std::string_view text) {
  std::optional<std::string> bytes = convert(EVP_DecodeBlock, text);
  // OpenSSL decodes padding as zeros.
  const std::size_t padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (bytes && bytes->size() >= padding) bytes->erase(bytes->size() - padding);
  return bytes;
}

}  // namespace space::front

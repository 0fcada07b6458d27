// SHA-256, from Nettle, which unlike OpenSSL costs a tool next to nothing to load. Not for the static
// programs.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct sha256_ctx;

namespace space {

// Every digest is 64 lower-case hexadecimal digits.
class Sha256 {
 public:
  Sha256();
  ~Sha256();

  Sha256& add(std::string_view bytes);
  std::string finish();

 private:
  std::unique_ptr<sha256_ctx> state_;
};

std::string sha256(std::string_view bytes);
// As bytes, not as hexadecimal digits.
std::string hmac_sha256(std::string_view key, std::string_view bytes);
// In a time that does not tell where they differ.
bool same_digest(std::string_view a, std::string_view b);

// Names a file's content at the cost of its data alone, however large its holes are: the SHA-256 of a line
// with the size, then of each block that is not all zeros, after a line with its offset.
std::string sparse_digest(const std::string& path);

}  // namespace space

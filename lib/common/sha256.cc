#include "common/sha256.h"

#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <nettle/version.h>
#include <unistd.h>

#include "common/data_blocks.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {

Sha256::Sha256() : state_(std::make_unique<sha256_ctx>()) { sha256_init(state_.get()); }
Sha256::~Sha256() = default;

Sha256& Sha256::add(std::string_view bytes) {
  sha256_update(state_.get(), bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
  return *this;
}

std::string Sha256::finish() {
  std::string digest(SHA256_DIGEST_SIZE, '\0');
  auto* const out = reinterpret_cast<std::uint8_t*>(digest.data());
#if NETTLE_VERSION_MAJOR >= 4
  sha256_digest(state_.get(), out);
#else
  sha256_digest(state_.get(), digest.size(), out);
#endif
  return to_hex(digest);
}

std::string sha256(std::string_view bytes) { return Sha256().add(bytes).finish(); }

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  hmac_sha256_ctx state{};
  hmac_sha256_set_key(&state, key.size(), reinterpret_cast<const std::uint8_t*>(key.data()));
  hmac_sha256_update(&state, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
  std::string digest(SHA256_DIGEST_SIZE, '\0');
  auto* const out = reinterpret_cast<std::uint8_t*>(digest.data());
#if NETTLE_VERSION_MAJOR >= 4
  hmac_sha256_digest(&state, out);
#else
  hmac_sha256_digest(&state, digest.size(), out);
#endif
  return digest;
}

bool same_digest(std::string_view a, std::string_view b) {
  return a.size() == b.size() && memeql_sec(a.data(), b.data(), a.size()) != 0;
}

std::string sparse_digest(const std::string& path) {
  const Fd file = open_file(path, O_RDONLY);
  Sha256 hash;
  hash.add(cat(check(lseek(file.get(), 0, SEEK_END), "measure", path), '\n'));
  for_each_data_block(file, path,
                      [&](off_t offset, std::string_view block) { hash.add(cat(offset, '\n')).add(block); });
  return hash.finish();
}

}  // namespace space

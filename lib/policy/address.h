// IP addresses and networks as the policy sees them.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace space {

// An IPv4 or IPv6 address. IPv4-mapped and NAT64 forms become the IPv4 address that they carry
// when they are read, so no rule can be dodged by spelling.
class IpAddress {
 public:
  using Bytes = std::array<std::uint8_t, 16>;

  IpAddress() : IpAddress(from_v4(0)) {}
  static IpAddress from_v4(std::uint32_t host_order);
  static IpAddress from_v6(const Bytes& bytes);
  // Dotted quads and IPv6 text only: never octal, hexadecimal or shortened IPv4.
  static std::optional<IpAddress> parse(std::string_view text);

  bool is_v4() const;
  std::uint32_t v4() const;  // in host order; needs is_v4()
  const Bytes& bytes() const { return bytes_; }
  Bytes nat64_bytes() const;                        // an IPv4 address under the well-known prefix of RFC 6052
  std::string with_port(std::uint16_t port) const;  // "192.0.2.1:80" or "[2001:db8::1]:80"
  std::string text() const;

  auto operator<=>(const IpAddress&) const = default;

 private:
  explicit IpAddress(const Bytes& bytes) : bytes_(bytes) {}

  Bytes bytes_;  // IPv4 is held as ::ffff:a.b.c.d
};

// A CIDR block. An IPv6 block holds no IPv4 address, and the reverse.
class IpNetwork {
 public:
  // "10.0.0.0/8", or one address. Bits below the prefix are cleared.
  static std::optional<IpNetwork> parse(std::string_view text);

  bool contains(const IpAddress& address) const;
  bool contains(const IpNetwork& other) const { return bits_ <= other.bits_ && contains(other.base_); }
  bool is_v4() const { return base_.is_v4(); }
  std::string text() const;

  // The fewest blocks that hold what is in this one and in none of those.
  std::vector<IpNetwork> without(const std::vector<IpNetwork>& holes) const;

  bool operator==(const IpNetwork&) const = default;

 private:
  IpNetwork(const IpAddress& base, unsigned bits) : base_(base), bits_(bits) {}

  IpAddress base_;
  unsigned bits_;  // of 128
};

// What kind of never-reachable address this is ("loopback", "cloud metadata"…), or empty.
std::string_view guarded_kind(const IpAddress& address);

// RFC 1918, 100.64/10, and unique local and site-local addresses.
bool is_private(const IpAddress& address);
bool has_private(const IpNetwork& network);

}  // namespace space

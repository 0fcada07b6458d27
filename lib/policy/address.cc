#include "policy/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

namespace space {
namespace {

constexpr unsigned kV4PrefixBits = 96;
constexpr std::size_t kV4Offset = 12;
constexpr IpAddress::Bytes kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr IpAddress::Bytes kNat64Prefix = {0, 0x64, 0xff, 0x9b};             // RFC 6052
constexpr IpAddress::Bytes kLocalNat64Prefix = {0, 0x64, 0xff, 0x9b, 0, 1};  // RFC 8215

IpAddress::Bytes masked(IpAddress::Bytes bytes, unsigned bits) {
  for (std::uint8_t& byte : bytes) {
    const unsigned kept = std::min(bits, 8U);
    byte &= static_cast<std::uint8_t>(0xff00U >> kept);
    bits -= kept;
  }
  return bytes;
}

IpNetwork network(std::string_view text) { return IpNetwork::parse(text).value(); }

}  // namespace

IpAddress IpAddress::from_v4(std::uint32_t host_order) {
  Bytes bytes = kMappedPrefix;
  for (std::size_t i = 0; i < 4; ++i) {
    bytes[kV4Offset + i] = static_cast<std::uint8_t>(host_order >> (24 - 8 * i));
  }
  return IpAddress(bytes);
}

IpAddress IpAddress::from_v6(const Bytes& bytes) {
  const IpAddress address(bytes);
  const bool carries_v4 =
      masked(bytes, kV4PrefixBits) == kNat64Prefix || masked(bytes, 48) == kLocalNat64Prefix;
  return carries_v4 ? from_v4(address.v4()) : address;
}

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  in_addr v4{};
  if (inet_pton(AF_INET, terminated.c_str(), &v4) == 1) return from_v4(ntohl(v4.s_addr));
  Bytes v6{};
  if (inet_pton(AF_INET6, terminated.c_str(), v6.data()) == 1) return from_v6(v6);
  return std::nullopt;
}

bool IpAddress::is_v4() const { return masked(bytes_, kV4PrefixBits) == kMappedPrefix; }

std::uint32_t IpAddress::v4() const {
  std::uint32_t value = 0;
  for (std::size_t i = kV4Offset; i < bytes_.size(); ++i) value = value << 8 | bytes_[i];
  return value;
}

IpAddress::Bytes IpAddress::nat64_bytes() const {
  Bytes bytes = bytes_;
  std::copy_n(kNat64Prefix.begin(), kV4Offset, bytes.begin());
  return bytes;
}

std::string IpAddress::with_port(std::uint16_t port) const {
  return (is_v4() ? text() : "[" + text() + "]") + ":" + std::to_string(port);
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return is_v4() ? inet_ntop(AF_INET, &bytes_[kV4Offset], buffer.data(), buffer.size())
                 : inet_ntop(AF_INET6, bytes_.data(), buffer.data(), buffer.size());
}

std::optional<IpNetwork> IpNetwork::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::string_view base_text = text.substr(0, slash);
  const std::optional<IpAddress> base = IpAddress::parse(base_text);
  if (!base) return std::nullopt;
  if (slash == std::string_view::npos) return IpNetwork(*base, 128);

  const std::string_view length = text.substr(slash + 1);
  unsigned bits = 0;
  const auto [end, error] = std::from_chars(length.begin(), length.end(), bits);
  if (error != std::errc() || end != length.end() || bits > 128) return std::nullopt;
  if (base_text.find(':') == std::string_view::npos) bits += kV4PrefixBits;
  if (bits > 128 || (base->is_v4() && bits < kV4PrefixBits)) return std::nullopt;
  return IpNetwork(IpAddress::from_v6(masked(base->bytes(), bits)), bits);
}

bool IpNetwork::contains(const IpAddress& address) const {
  return address.is_v4() == is_v4() && masked(address.bytes(), bits_) == base_.bytes();
}

std::vector<IpNetwork> IpNetwork::without(const std::vector<IpNetwork>& holes) const {
  if (std::ranges::any_of(holes, [&](const IpNetwork& hole) { return hole.contains(*this); })) return {};
  std::vector<IpNetwork> inside;
  std::ranges::copy_if(holes, std::back_inserter(inside),
                       [&](const IpNetwork& hole) { return contains(hole); });
  if (inside.empty()) return {*this};
  IpAddress::Bytes upper = base_.bytes();
  upper.at(bits_ / 8) |= 0x80U >> (bits_ % 8);
  std::vector<IpNetwork> rest = IpNetwork(base_, bits_ + 1).without(inside);
  std::ranges::move(IpNetwork(IpAddress::from_v6(upper), bits_ + 1).without(inside),
                    std::back_inserter(rest));
  return rest;
}

std::string IpNetwork::text() const {
  if (bits_ == 128) return base_.text();
  return base_.text() + "/" + std::to_string(is_v4() ? bits_ - kV4PrefixBits : bits_);
}

std::string_view guarded_kind(const IpAddress& address) {
  static const std::vector<std::pair<IpNetwork, std::string_view>> guarded = {
      {network("169.254.169.254"), "cloud metadata"},
      {network("fd00:ec2::/32"), "cloud metadata"},    // AWS
      {network("fd20:ce::254"), "cloud metadata"},     // Google
      {network("100.100.100.200"), "cloud metadata"},  // Alibaba
      {network("168.63.129.16"), "cloud metadata"},    // Azure's WireServer
      {network("192.0.0.192"), "cloud metadata"},      // Oracle
      {network("169.254.0.0/16"), "link-local"},
      {network("fe80::/10"), "link-local"},
      {network("127.0.0.0/8"), "loopback"},
      {network("::1"), "loopback"},
      {network("0.0.0.0/8"), "unspecified"},
      {network("::/96"), "unspecified"},  // and the withdrawn IPv4-compatible form
      {network("224.0.0.0/4"), "multicast"},
      {network("ff00::/8"), "multicast"},
      {network("255.255.255.255"), "broadcast"},
  };
  for (const auto& [block, kind] : guarded) {
    if (block.contains(address)) return kind;
  }
  return {};
}

namespace {

const auto& private_blocks() {
  static const std::array blocks = {network("10.0.0.0/8"),     network("172.16.0.0/12"),
                                    network("192.168.0.0/16"), network("100.64.0.0/10"),
                                    network("fc00::/7"),       network("fec0::/10")};
  return blocks;
}

}  // namespace

bool is_private(const IpAddress& address) {
  return std::ranges::any_of(private_blocks(),
                             [&](const IpNetwork& block) { return block.contains(address); });
}

bool has_private(const IpNetwork& network) {
  return std::ranges::any_of(private_blocks(), [&](const IpNetwork& block) {
    return block.contains(network) || network.contains(block);
  });
}

}  // namespace space

// A packet is a version byte, the message's index in its variant, and its fields in order. Numbers are in
// the host's byte order; text and lists follow their length. Each message's fields are listed once, in
// `fields`, which the writer and the reader both walk, so the two cannot disagree.
#include "gateway_wire/wire.h"

#include <sys/socket.h>

#include <array>
#include <concepts>
#include <cstring>
#include <type_traits>

#include "common/error.h"
#include "common/text.h"

namespace space::gateway {
namespace {

constexpr std::uint8_t kVersion = 1;
constexpr std::size_t kMaxPacketSize = 64 * 1024;

[[noreturn]] void reject(std::string_view cause) { throw Error(Exit::failed, "gateway message", cause); }

// Packets carry secrets, so the part that was used is wiped.
struct Packet {
  Packet() {}  // NOLINT(modernize-use-equals-default): leaves `bytes` untouched, and so not resident
  Packet(const Packet&) = delete;
  Packet& operator=(const Packet&) = delete;
  ~Packet() { explicit_bzero(bytes.data(), size); }

  std::array<char, kMaxPacketSize> bytes;
  std::size_t size = 0;
};

class Writer {
 public:
  explicit Writer(Packet& packet) : packet_(packet) {}

  template <std::unsigned_integral Number>
  void number(Number value) {
    put({reinterpret_cast<const char*>(&value), sizeof value});
  }
  template <typename Enum>
  void choice(Enum value, Enum /*last*/) {
    number(static_cast<std::uint8_t>(value));
  }
  void text(std::string_view value, std::size_t cap) {
    length(value.size(), cap);
    put(value);
  }
  void prose(std::string_view value, std::size_t cap = kMaxProseSize) { text(value.substr(0, cap), cap); }
  void secret(const Secret& value) { text(value.reveal(), kMaxSecretSize); }
  template <typename Item, typename Each>
  void list(const std::vector<Item>& items, std::size_t cap, Each each) {
    length(items.size(), cap);
    for (const Item& item : items) each(item);
  }
  void descriptor(const Fd& fd) { attached_ = fd.get(); }

  int attached() const { return attached_; }

 private:
  void length(std::size_t size, std::size_t cap) {
    if (size > cap) reject(cat("a field's length is ", size, ", and the limit is ", cap));
    number(static_cast<std::uint16_t>(size));
  }
  void put(std::string_view bytes) {
    if (bytes.size() > kMaxPacketSize - packet_.size) reject("it is too long");
    packet_.size += bytes.copy(packet_.bytes.data() + packet_.size, bytes.size());
  }

  Packet& packet_;
  int attached_ = -1;
};

class Reader {
 public:
  Reader(const Packet& packet, Fd attached)
      : rest_(packet.bytes.data(), packet.size), attached_(std::move(attached)) {}

  template <std::unsigned_integral Number>
  void number(Number& value) {
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  }
  template <typename Enum>
  void choice(Enum& value, Enum last) {
    std::uint8_t raw = 0;
    number(raw);
    if (raw > static_cast<std::uint8_t>(last)) reject("a field is out of range");
    value = static_cast<Enum>(raw);
  }
  void text(std::string& value, std::size_t cap) { value = take(length(cap)); }
  void prose(std::string& value, std::size_t cap = kMaxProseSize) { text(value, cap); }
  void secret(Secret& value) { value = Secret(take(length(kMaxSecretSize))); }
  template <typename Item, typename Each>
  void list(std::vector<Item>& items, std::size_t cap, Each each) {
    items.resize(length(cap));
    for (Item& item : items) each(item);
  }
  void descriptor(Fd& fd) { fd = std::move(attached_); }

  bool at_end() const { return rest_.empty(); }

 private:
  std::size_t length(std::size_t cap) {
    std::uint16_t size = 0;
    number(size);
    if (size > cap) reject("a field is too long");
    return size;
  }
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) reject("it is cut short");
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view rest_;
  Fd attached_;
};

// The writer sees a message as const and the reader does not.
template <typename Actual, typename Wanted>
concept Is = std::same_as<std::remove_const_t<Actual>, Wanted>;

template <typename Message>
  requires std::is_empty_v<Message>
void fields(auto& /*io*/, Message& /*message*/) {}

void fields(auto& io, Is<Endpoint> auto& m) {
  io.number(m.address);
  io.number(m.port);
  io.choice(m.traffic, Traffic::http);
  io.text(m.name, kMaxNameSize);
}

void fields(auto& io, Is<Resolve> auto& m) {
  io.number(m.id);
  io.text(m.name, kMaxNameSize);
  io.number(m.type);
}

void fields(auto& io, Is<Admit> auto& m) {
  io.number(m.id);
  fields(io, m.endpoint);
}

void fields(auto& io, Is<Connect> auto& m) {
  io.number(m.id);
  fields(io, m.endpoint);
}

void fields(auto& io, Is<FetchSecret> auto& m) {
  io.number(m.id);
  io.number(m.rule);
  fields(io, m.endpoint);
}

void fields(auto& io, Is<AuditRecord> auto& m) {
  fields(io, m.endpoint);
  io.choice(m.allowed, true);
  io.prose(m.rule);
  io.prose(m.reason);
  io.prose(m.method, kMaxMethodSize);
  io.prose(m.path, kMaxPathSize);
  io.number(m.status);
  io.number(m.bytes_sent);
  io.number(m.bytes_received);
  io.prose(m.credential);
  io.choice(m.withheld.why, Mismatch::place);
  io.number(m.withheld.rule);
}

void fields(auto& io, Is<Audit> auto& m) {
  io.list(m.records, kMaxAuditRecords, [&](auto& record) { fields(io, record); });
}

void fields(auto& io, Is<Trust> auto& m) {
  io.secret(m.authority);
  io.descriptor(m.roots);
}

void fields(auto& io, Is<Resolved> auto& m) {
  io.number(m.id);
  io.choice(m.result, Lookup::refused);
  io.number(m.ttl_seconds);
  io.list(m.addresses, kMaxAddresses, [&](auto& address) { io.number(address); });
  io.list(m.records, kMaxRecords, [&](auto& record) { io.text(record, kMaxRecordBytes); });
}

void fields(auto& io, Is<CredentialOffer> auto& m) {
  io.number(m.key);
  io.prose(m.rule.secret);
  io.text(m.rule.host, kMaxNameSize);
  io.number(m.rule.port);
  io.text(m.rule.path, kMaxPathSize);
  io.list(m.rule.methods, kMaxMethods, [&](auto& method) { io.text(method, kMaxMethodSize); });
  io.text(m.rule.header, kMaxProseSize);
  io.text(m.rule.format, kMaxProseSize);
  io.text(m.rule.env, kMaxProseSize);
  io.text(m.rule.query, kMaxProseSize);
  io.text(m.placeholder, kMaxProseSize);
}

void fields(auto& io, Is<Verdict> auto& m) {
  io.number(m.id);
  io.choice(m.handling, Handling::inspect);
  io.prose(m.rule);
  io.prose(m.reason);
  io.list(m.credentials, kMaxCredentials, [&](auto& offer) { fields(io, offer); });
  io.choice(m.explains, true);
}

void fields(auto& io, Is<Connected> auto& m) {
  io.number(m.id);
  io.descriptor(m.socket);
  io.choice(m.refused, true);
  io.prose(m.reason);
}

void fields(auto& io, Is<SecretLease> auto& m) {
  io.number(m.id);
  io.secret(m.value);
  io.choice(m.refused, true);
  io.prose(m.reason);
  io.number(m.lease_ms);
}

template <std::size_t Index = 0, typename Variant>
void read_alternative(Reader& reader, std::size_t index, Variant& message) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    reject(cat("type ", index, " is unknown"));
  } else if (index == Index) {
    fields(reader, message.template emplace<Index>());
  } else {
    read_alternative<Index + 1>(reader, index, message);
  }
}

// The envelope of one packet with room for one descriptor.
struct Envelope {
  Envelope(char* bytes, std::size_t size) : data{bytes, size} {}
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = control.size()};
};

ssize_t send_packet(int socket, Packet& packet, int attached) {
  constexpr int kFlags = MSG_DONTWAIT | MSG_NOSIGNAL;
  // The front's seccomp filter forbids sendmsg on this socket; it never attaches anything.
  if (attached < 0) return send(socket, packet.bytes.data(), packet.size, kFlags);
  Envelope envelope(packet.bytes.data(), packet.size);
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_len = CMSG_LEN(sizeof attached);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &attached, sizeof attached);
  return sendmsg(socket, &envelope.header, kFlags);
}

Fd attached_descriptor(const msghdr& header) {
  const cmsghdr* rights = CMSG_FIRSTHDR(&header);
  if (rights == nullptr || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS) return {};
  int fd = -1;
  std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return Fd(fd);
}

Transfer failure(std::string_view operation) {
  if (errno == EAGAIN) return Transfer::would_block;
  if (errno == EPIPE || errno == ECONNRESET) return Transfer::closed;
  throw Error::from_errno(operation, "gateway message");
}

template <typename Variant>
Transfer send_variant(int socket, const Variant& message) {
  Packet packet;
  Writer writer(packet);
  writer.number(kVersion);
  writer.number(static_cast<std::uint8_t>(message.index()));
  std::visit([&](const auto& alternative) { fields(writer, alternative); }, message);
  return send_packet(socket, packet, writer.attached()) < 0 ? failure("send") : Transfer::done;
}

template <typename Variant>
Transfer receive_variant(int socket, Variant& message) {
  Packet packet;
  Envelope envelope(packet.bytes.data(), kMaxPacketSize);
  // With no room for them, the kernel closes whatever descriptors a front sends.
  if constexpr (std::same_as<Variant, ToMonitor>) envelope.header.msg_controllen = 0;
  const ssize_t size = recvmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return failure("receive");
  if (size == 0) return Transfer::closed;
  packet.size = static_cast<std::size_t>(size);

  Reader reader(packet, attached_descriptor(envelope.header));
  if ((envelope.header.msg_flags & MSG_TRUNC) != 0) reject("it is too long");
  std::uint8_t version = 0;
  reader.number(version);
  if (version != kVersion) reject(cat("version ", version, " is not supported"));
  std::uint8_t index = 0;
  reader.number(index);
  read_alternative(reader, index, message);
  if (!reader.at_end()) reject("bytes follow its last field");
  return Transfer::done;
}

}  // namespace

Transfer send_message(int socket, const ToMonitor& message) { return send_variant(socket, message); }
Transfer send_message(int socket, const ToFront& message) { return send_variant(socket, message); }
Transfer receive_message(int socket, ToMonitor& message) { return receive_variant(socket, message); }
Transfer receive_message(int socket, ToFront& message) { return receive_variant(socket, message); }

}  // namespace space::gateway

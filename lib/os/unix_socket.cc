#include "os/unix_socket.h"

#include <sys/un.h>

#include <array>
#include <cstring>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

constexpr int kFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

struct alignas(cmsghdr) Rights {
  std::array<char, CMSG_SPACE(kMostPassedDescriptors * sizeof(int))> bytes{};
};

// Reaches the socket through its directory's descriptor, since sun_path holds only 107 bytes.
template <typename Call>
Fd socket_at(const std::string& path, int type, Call call, std::string_view operation) {
  const Fd directory = open_file(parent_of(path), O_PATH | O_DIRECTORY);
  const std::string short_path = cat(directory.proc_path(), '/', path.substr(path.rfind('/') + 1));
  sockaddr_un address{.sun_family = AF_UNIX};
  if (short_path.size() >= sizeof address.sun_path) throw Error::from_errno(operation, path, ENAMETOOLONG);
  short_path.copy(address.sun_path, short_path.size());
  Fd result(check(socket(AF_UNIX, type | kFlags, 0), "make a socket"));
  check(call(result.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), operation, path);
  return result;
}

}  // namespace

Fd listen_unix(const std::string& path, int type) {
  remove_file(path);
  Fd listener = socket_at(path, type, bind, "bind");
  check(listen(listener.get(), SOMAXCONN), "listen", path);
  return listener;
}

Fd connect_unix(const std::string& path, int type) { return socket_at(path, type, connect, "connect"); }

std::pair<Fd, Fd> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, type | kFlags, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

ssize_t send_with(int socket, std::string_view bytes, const std::vector<int>& descriptors) {
  if (descriptors.size() > kMostPassedDescriptors) throw Error::from_errno("pass descriptors", {}, E2BIG);
  Rights rights;
  iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
  if (const std::size_t size = descriptors.size() * sizeof(int); size > 0) {
    message.msg_control = rights.bytes.data();
    message.msg_controllen = CMSG_SPACE(size);
    cmsghdr* const header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), descriptors.data(), size);
  }
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t receive_with(int socket, std::span<char> buffer, std::vector<Fd>& descriptors) {
  Rights rights;
  iovec piece{buffer.data(), buffer.size()};
  msghdr message{.msg_iov = &piece,
                 .msg_iovlen = 1,
                 .msg_control = rights.bytes.data(),
                 .msg_controllen = rights.bytes.size()};
  const ssize_t count = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const cmsghdr* const header = count < 0 ? nullptr : CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) return count;
  for (std::size_t at = 0; CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
    descriptors.emplace_back(fd);
  }
  return count;
}

}  // namespace space

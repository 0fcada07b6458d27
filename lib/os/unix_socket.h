#pragma once

#include <sys/socket.h>

#include <string>
#include <utility>
#include <vector>

#include "common/fd.h"

namespace space {

// Paths may be longer than sun_path. Sockets are non-blocking.
Fd listen_unix(const std::string& path, int type = SOCK_STREAM);
Fd connect_unix(const std::string& path, int type = SOCK_STREAM);
std::pair<Fd, Fd> make_socket_pair(int type = SOCK_STREAM);

// One sendmsg and one recvmsg, with descriptors. Neither waits, and each returns what that call does.
constexpr std::size_t kMostPassedDescriptors = 2;
ssize_t send_with(int socket, std::string_view bytes, const std::vector<int>& descriptors);
ssize_t receive_with(int socket, std::span<char> buffer, std::vector<Fd>& descriptors);

}  // namespace space

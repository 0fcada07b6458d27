// space-resolver: looks names up for one gateway, through the host's hosts file and resolv.conf.
//
// It parses what outside servers send, so it has a uid of its own and no privilege. It asks for exactly the
// name that the policy allowed, never with a search domain after it.
#include <ares.h>
#include <arpa/nameser.h>
#include <netdb.h>
#include <poll.h>
#include <sys/resource.h>

#include <ifaddrs.h>
#include <netinet/in.h>
#include <cstring>
#include <map>
#include <memory>
#include <utility>

#include "cli/tool.h"
#include "common/error.h"
#include "common/text.h"
#include "gateway_state/resolver_protocol.h"
#include "os/process.h"
#include "resolver/response.h"

namespace space::resolver {
namespace {

using gateway::Lookup;
using HostEntry = std::unique_ptr<hostent, decltype(&ares_free_hostent)>;

constexpr int kMaxAliases = 8;
constexpr std::uint32_t kHostsFileTtlSeconds = 30;

struct Query {
  ares_channel channel;
  std::string name;
  unsigned type;
  Answer answer;
  int aliases = 0;
  std::size_t record_bytes = 0;
  bool is_answered = false;
};

// Some servers drop questions for IPv6. These queries have their IPv4 addresses, and wait only briefly for
// more.
constexpr auto kPatienceForIpv6 = 200ms;
std::map<Query*, Deadline>& half_answered() {
  static std::map<Query*, Deadline> queries;
  return queries;
}

// Null for the host's own, which has its hosts file too.
char*& resolv_conf() {
  static char* path = nullptr;
  return path;
}

void finish(Query& query, Lookup result) {
  half_answered().erase(&query);
  if (std::exchange(query.is_answered, true)) return;
  Answer& answer = query.answer;
  // IPv4 addresses stand, whatever became of the question for IPv6.
  answer.result = static_cast<std::uint32_t>(answer.count != 0 ? Lookup::found : result);
  // If the monitor has gone, the next read says so.
  send(kMonitorFd, &answer, answer.version == 1 ? offsetof(Answer, record_count) : sizeof answer,
       MSG_NOSIGNAL);
}

// False if there is no room. Some of a name's addresses will do, but not some of its other records.
bool add_record(Query& query, std::string_view data) {
  Answer& answer = query.answer;
  if (query.type == ns_t_a) {
    std::uint32_t address = 0;
    std::memcpy(&address, data.data(), sizeof address);
    if (answer.count < answer.addresses.size()) answer.addresses.at(answer.count++) = ntohl(address);
    return true;
  }
  if (query.type == ns_t_aaaa && answer.record_count == answer.addresses.size()) return true;
  if (answer.record_count == answer.record_sizes.size() ||
      data.size() > answer.record_bytes.size() - query.record_bytes)
    return false;
  answer.record_sizes.at(answer.record_count++) = static_cast<std::uint16_t>(data.size());
  query.record_bytes += data.copy(answer.record_bytes.data() + query.record_bytes, data.size());
  return true;
}

bool add_listed(Query& query, unsigned type) {
  hostent* listed = nullptr;
  if (ares_gethostbyname_file(query.channel, query.name.c_str(), type == ns_t_a ? AF_INET : AF_INET6,
                              &listed) != ARES_SUCCESS)
    return false;
  const HostEntry host(listed, ares_free_hostent);
  query.type = type;
  for (char** at = host->h_addr_list; *at != nullptr; ++at)
    add_record(query, {*at, static_cast<std::size_t>(host->h_length)});
  query.answer.ttl_seconds = kHostsFileTtlSeconds;
  return true;
}

// As for AI_ADDRCONFIG: a host without IPv6 should not wait for answers that it cannot use.
bool host_has_ipv6() {
  static const bool has = [] {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) < 0) return true;
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> list(first, freeifaddrs);
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET6) continue;
      const in6_addr* address = &reinterpret_cast<const sockaddr_in6*>(each->ifa_addr)->sin6_addr;
      if (!IN6_IS_ADDR_LOOPBACK(address) && !IN6_IS_ADDR_LINKLOCAL(address)) return true;
    }
    return false;
  }();
  return has;
}

void ask(std::unique_ptr<Query> query);

void on_response(void* context, int status, int /*timeouts*/, unsigned char* message, int length) {
  std::unique_ptr<Query> query(static_cast<Query*>(context));
  if (status == ARES_ENOTFOUND) return finish(*query, Lookup::no_such_name);
  if (status != ARES_SUCCESS && status != ARES_ENODATA) return finish(*query, Lookup::failed);
  const auto response =
      status == ARES_ENODATA
          ? Response()
          : read_response({reinterpret_cast<const char*>(message), static_cast<std::size_t>(length)},
                          query->type);
  if (!response) return finish(*query, Lookup::failed);
  if (query->answer.count == 0) query->answer.ttl_seconds = response->ttl_seconds;
  for (const std::string& record : response->records) {
    if (!add_record(*query, record)) return finish(*query, Lookup::failed);
  }
  if (response->records.empty() &&
      !response->alias.empty()) {  // a CNAME that the server may not have followed
    if (++query->aliases > kMaxAliases) return finish(*query, Lookup::failed);
    query->name = response->alias;
  } else if (query->type == ns_t_a && query->answer.version > 1 &&
             (query->answer.count == 0 || host_has_ipv6())) {
    query->type = ns_t_aaaa;
    if (query->answer.count != 0) half_answered().emplace(query.get(), kPatienceForIpv6);
  } else {
    return finish(*query, Lookup::found);
  }
  ask(std::move(query));
}

void ask(std::unique_ptr<Query> query) {
  if (query->type == ns_t_a && resolv_conf() == nullptr) {
    const bool has_v4 = add_listed(*query, ns_t_a);
    if (add_listed(*query, ns_t_aaaa) || has_v4) return finish(*query, Lookup::found);
  }
  const std::string name = query->name;
  const auto type = static_cast<int>(query->type);
  ares_channel channel = query->channel;
  ares_query(channel, name.c_str(), ns_c_in, type, on_response, query.release());
}

// The sockets that c-ares wants watched, and for what.
using Interests = std::map<int, short>;

ares_channel open_channel(Interests& interests) {
  ares_options options{};
  options.timeout = 1000;  // milliseconds, doubled each round
  options.tries = 3;
  options.sock_state_cb_data = &interests;
  options.sock_state_cb = [](void* data, ares_socket_t socket, int readable, int writable) {
    auto& watched = *static_cast<Interests*>(data);
    watched[socket] = static_cast<short>((readable != 0 ? POLLIN : 0) | (writable != 0 ? POLLOUT : 0));
    if (watched[socket] == 0) watched.erase(socket);
  };
  options.resolvconf_path = resolv_conf();
  ares_channel channel = nullptr;
  const int status = ares_init_options(&channel, &options,
                                       ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB |
                                           (resolv_conf() != nullptr ? ARES_OPT_RESOLVCONF : 0));
  if (status != ARES_SUCCESS) throw Error(Exit::failed, "resolv.conf", ares_strerror(status));
  return channel;
}

// Returns false when the monitor has gone.
bool take_question(ares_channel channel) {
  Question question;
  if (recv(kMonitorFd, &question, sizeof question, 0) <= 0) return false;
  if (question.version > kVersion) {
    throw Error(Exit::unsupported, {}, cat("the monitor speaks version ", question.version),
                "restart the gateway");
  }
  question.name.back() = '\0';
  ask(std::make_unique<Query>(
      Query{channel, question.name.data(), question.type, {.version = question.version, .id = question.id}}));
  return true;
}

void serve() {
  Interests interests;
  ares_channel channel = open_channel(interests);
  for (;;) {
    std::vector<pollfd> sockets;
    for (const auto& [socket, events] : interests) sockets.push_back({socket, events, 0});
    sockets.push_back({kMonitorFd, POLLIN, 0});
    timeval wait{};
    const bool busy = ares_timeout(channel, nullptr, &wait) != nullptr;
    auto milliseconds = static_cast<int>(wait.tv_sec * 1000 + wait.tv_usec / 1000 + 1);
    if (!half_answered().empty()) milliseconds = std::min<int>(milliseconds, kPatienceForIpv6.count());
    check(TEMP_FAILURE_RETRY(poll(sockets.data(), sockets.size(), busy ? milliseconds : -1)), "wait");
    const bool asked = sockets.back().revents != 0;
    sockets.pop_back();
    for (const pollfd& socket : sockets) {
      ares_process_fd(channel, (socket.revents & ~POLLOUT) != 0 ? socket.fd : ARES_SOCKET_BAD,
                      (socket.revents & POLLOUT) != 0 ? socket.fd : ARES_SOCKET_BAD);
    }
    if (sockets.empty()) ares_process_fd(channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    for (const auto& [query, deadline] : std::map(half_answered())) {
      if (deadline.passed()) finish(*query, Lookup::found);
    }
    if (asked && !take_question(channel)) return;
  }
}

int resolver_main(int argc, char** argv) {
  const auto uid = argc == 2 || argc == 3 ? parse_number(argv[1]) : std::nullopt;
  if (uid.value_or(0) == 0) throw Error(Exit::usage, {}, "only a gateway's monitor runs this");
  resolv_conf() = argv[2];
  become_user(static_cast<uid_t>(*uid));
  const rlimit none{0, 0};
  for (const auto resource : {RLIMIT_NPROC, RLIMIT_CORE}) check(setrlimit(resource, &none), "set a limit");
  ares_library_init(ARES_LIB_INIT_ALL);
  serve();
  return 0;
}

}  // namespace
}  // namespace space::resolver

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::resolver::resolver_main(argc, argv); });
}

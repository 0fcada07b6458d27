#include "monitor/resolver_client.h"

#include <sched.h>
#include <unistd.h>

#include <arpa/nameser.h>
#include <csignal>

#include "common/error.h"
#include "common/report.h"
#include "common/text.h"
#include "gateway_state/resolver_protocol.h"
#include "monitor/programs.h"
#include "os/unix_socket.h"
#include "sandbox/netns.h"

namespace space {
namespace {

using gateway::Lookup;

constexpr std::size_t kMaxPending = 256;
constexpr std::size_t kCrowd = 32;
// After this long the process ends, as soon as it has nothing to answer.
constexpr auto kLifetime = 10s;
constexpr std::uint32_t kMaxTtlSeconds = 300;

// The resolver has read outside bytes, so its answer is checked like any other input.
Found believe(const resolver::Answer& answer, std::uint16_t type) {
  const auto is = [&](Lookup result) { return answer.result == static_cast<std::uint32_t>(result); };
  if (is(Lookup::no_such_name)) return {.result = Lookup::no_such_name};
  if (!is(Lookup::found) || answer.count > answer.addresses.size() ||
      answer.record_count > answer.record_sizes.size())
    return {};
  Found found{.result = Lookup::found, .ttl_seconds = std::min(answer.ttl_seconds, kMaxTtlSeconds)};
  std::string_view rest(answer.record_bytes.data(), answer.record_bytes.size());
  for (const std::uint16_t size : std::span(answer.record_sizes).first(answer.record_count)) {
    if (size > rest.size()) return {};
    found.records.emplace_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  if (type != ns_t_a) return found;
  for (const std::uint32_t v4 : std::span(answer.addresses).first(answer.count))
    found.addresses.push_back(IpAddress::from_v4(v4));
  for (const std::string& record : std::exchange(found.records, {})) {
    IpAddress::Bytes v6{};
    if (record.size() != v6.size() || found.addresses.size() == gateway::kMaxAddresses) return {};
    std::ranges::copy(record, v6.begin());
    if (const auto address = IpAddress::from_v6(v6); std::ranges::count(found.addresses, address) == 0)
      found.addresses.push_back(address);
  }
  return found;
}

}  // namespace

void ResolverClient::look_up(const std::string& name, std::uint16_t type, std::chrono::milliseconds patience,
                             Done done) {
  resolver::Question question{.id = ++last_id_, .type = type};
  name.copy(question.name.data(), question.name.size() - 1);
  if (pending_.size() >= kCrowd) last_crowded_id_ = question.id;
  if (pending_.size() >= kMaxPending) return done({.is_our_fault = true});
  try {
    if (!socket_) start();
    check(send(socket_.get(), &question, sizeof question, MSG_NOSIGNAL), "ask the resolver");
  } catch (const Error& error) {
    if (error.system_error() != EAGAIN) report(error.what());
    last_crowded_id_ = question.id;
    return done({.is_our_fault = true});
  }
  const auto give_up = [this, id = question.id] { finish(id, {}); };
  pending_.emplace(question.id, Pending{type, std::move(done), loop_.after(patience, give_up)});
  idle_timer_.reset();
}

void ResolverClient::start() {
  auto [ours, theirs] = make_socket_pair(SOCK_SEQPACKET);
  Spawn request{.argv = {path_of(Program::resolver), cat(sandbox_uid(netns_, Role::resolver))},
                .env = std::vector<std::string>{},
                .fds = {{resolver::kMonitorFd, theirs.get()}, {resolver::kNetnsFd, netns_.get()}}};
  Fd servers;
  if (judge_ != nullptr && judge_->uplink()) {
    servers = memory_file(read_file(judge_->settings().uplink->resolv_conf));
    request.argv.push_back(cat("/proc/self/fd/", resolver::kResolvConfFd));
    request.fds[resolver::kResolvConfFd] = servers.get();
    request.prepare = [&] {
      check(setns(judge_->uplink().get(), CLONE_NEWNET), "enter the uplink's namespace");
    };
  }
  process_ = spawn(request);
  fresh_until_ = kLifetime;
  socket_ = std::move(ours);
  watch_ = loop_.watch(socket_.get(), EPOLLIN, [this] { receive(); });
  idle_timer_ = loop_.after(kLifetime, [this] { stop(); });
}

void ResolverClient::stop() {
  if (!socket_) return;
  watch_.reset();
  socket_.reset();
  kill(process_.pid, SIGKILL);
  wait_for_child(process_.pid);
}

void ResolverClient::receive() {
  resolver::Answer answer;
  const ssize_t size = recv(socket_.get(), &answer, sizeof answer, MSG_TRUNC);
  if (size < 0 && errno == EAGAIN) return;
  if (size == sizeof answer && answer.version == resolver::kVersion) {
    if (pending_.contains(answer.id)) finish(answer.id, believe(answer, pending_.at(answer.id).type));
    return;
  }
  stop();
  for (auto& [id, pending] : std::exchange(pending_, {})) pending.done({.is_our_fault = true});
}

void ResolverClient::finish(std::uint32_t id, Found found) {
  const auto node = pending_.extract(id);
  if (node.empty()) return;
  if (pending_.empty()) idle_timer_ = loop_.after(fresh_until_.remaining(), [this] { stop(); });
  found.is_our_fault = found.result == Lookup::failed && id <= last_crowded_id_;
  node.mapped().done(std::move(found));
}

}  // namespace space

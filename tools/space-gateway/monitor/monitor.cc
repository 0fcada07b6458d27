#include "monitor/monitor.h"

#include <algorithm>

#include "common/error.h"
#include "common/file.h"
#include "common/report.h"
#include "gateway_state/control.h"
#include "monitor/route.h"

namespace space {
namespace {

using gateway::Endpoint;
using gateway::Handling;
using gateway::Traffic;

// For the front's last audit records.
constexpr auto kStopGrace = 1s;
// Late enough to stay out of the way of the VM's launch.
constexpr auto kSyncDelay = 1s;
constexpr std::size_t kMostNamesAudited = 8;

Flow flow_of(const Endpoint& endpoint) {
  return {.address = IpAddress::from_v4(endpoint.address),
          .port = endpoint.port,
          .name = endpoint.traffic == Traffic::opaque ? "" : endpoint.name};
}

std::string_view protocol_of(Traffic traffic) {
  return traffic == Traffic::tls ? "tls" : traffic == Traffic::http ? "http" : "tcp";
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

Monitor::Monitor(GatewayFiles files, Fd front, Fd control, Fd netns)
    : files_(std::move(files)),
      netns_(std::move(netns)),
      audit_(files_.audit_log()),
      judge_(files_),
      resolver_(loop_, netns_, &judge_),
      host_resolver_(loop_, netns_, nullptr),
      names_(judge_, resolver_, audit_),
      dialer_(loop_, resolver_, host_resolver_, judge_.uplink()),
      credentials_(loop_, files_, audit_, [this] { have_front_ask_again([] {}); }),
      udp_(loop_, netns_, judge_, audit_, [this] { note_traffic(); }),
      link_(loop_, netns_, audit_, [this] { note_traffic(); }),
      front_(
          loop_, std::move(front),
          [this](gateway::ToMonitor& message) { std::visit([this](auto& one) { handle(one); }, message); }),
      control_(loop_, std::move(control),
               [this](auto& request, auto& confirm) { serve_control(request, confirm); }) {}

Decision Monitor::decide(const Endpoint& endpoint) {
  const Flow flow = flow_of(endpoint);
  if (!flow.name.empty() && canonical_host(flow.name) != flow.name) {
    return {.rule = "default", .reason = "the name is not a host name"};
  }
  return judge_.decide(flow);
}

bool Monitor::may_get_credentials(const Endpoint& endpoint, const Decision& decision) {
  return decision.allowed && decision.intercept && endpoint.traffic == Traffic::tls &&
         contains(judge_.evidence().names_of(IpAddress::from_v4(endpoint.address)), endpoint.name);
}

void Monitor::handle(const gateway::Ready& /*message*/) {}

void Monitor::handle(const gateway::Resolve& request) {
  names_.resolve(request, [this](gateway::Resolved reply) {
    if (!reply.addresses.empty()) note_traffic();
    front_.send(std::move(reply));
  });
}

void Monitor::handle(const gateway::Admit& request) {
  const Decision decision = decide(request.endpoint);
  gateway::Verdict verdict{.id = request.id,
                           .rule = decision.rule,
                           .reason = decision.reason,
                           .explains = judge_.policy().explains};
  if (decision.allowed) verdict.handling = decision.intercept ? Handling::inspect : Handling::relay;
  if (may_get_credentials(request.endpoint, decision)) {
    verdict.credentials = credentials_.offers_for(flow_of(request.endpoint));
  }
  front_.send(std::move(verdict));
}

void Monitor::handle(const gateway::Connect& request) {
  const Decision decision = decide(request.endpoint);
  if (!decision.allowed) {
    // An honest front asks first and seldom gets here. Another would not report it.
    audit({.endpoint = request.endpoint, .rule = decision.rule, .reason = decision.reason});
    return front_.send(gateway::Connected{.id = request.id, .refused = true, .reason = decision.reason});
  }
  dialer_.dial(find_route(judge_, flow_of(request.endpoint), decision), [this, id = request.id](
                                                                            Fd socket, std::string reason) {
    front_.send(gateway::Connected{.id = id, .socket = std::move(socket), .reason = std::move(reason)});
  });
}

void Monitor::handle(const gateway::FetchSecret& request) {
  const auto reply = [this, id = request.id](gateway::SecretLease lease) {
    lease.id = id;
    front_.send(std::move(lease));
  };
  if (!may_get_credentials(request.endpoint, decide(request.endpoint))) {
    return reply({.refused = true, .reason = "this connection may not have a credential"});
  }
  credentials_.lease(request.rule, flow_of(request.endpoint), reply);
}

void Monitor::handle(const gateway::Audit& message) {
  for (const gateway::AuditRecord& record : message.records) audit(record);
}

void Monitor::handle(const gateway::PolicyApplied& /*message*/) {
  if (awaiting_front_.empty()) return;
  audit_.flush();
  awaiting_front_.front()();
  awaiting_front_.pop_front();
}

void Monitor::audit(const gateway::AuditRecord& record) {
  AuditEntry entry(record.method.empty() ? "connection" : "request");
  entry.set("decision", record.allowed ? "allow" : "deny");
  entry.set("rule", record.rule);
  entry.set("protocol", protocol_of(record.endpoint.traffic));
  entry.set("host", record.endpoint.name);
  const Flow flow = judge_.locate(flow_of(record.endpoint));
  entry.set("address", flow.address.text()).set("port", flow.port);
  if (auto names = judge_.evidence().names_of(IpAddress::from_v4(record.endpoint.address));
      !contains(names, flow.name)) {
    names.resize(std::min(names.size(), kMostNamesAudited));
    entry.set("names", names);
    if (!flow.name.empty()) entry.set_true("host_unconfirmed");
  }
  entry.set("method", record.method);
  entry.set("path", std::string_view(record.path).substr(0, record.path.find('?')));
  if (record.status != 0) entry.set("status", record.status);
  entry.set("bytes_sent", record.bytes_sent).set("bytes_received", record.bytes_received);
  entry.set("credential", record.credential);
  credentials_.explain(record.withheld, record.method, entry);
  entry.set("reason", record.reason);
  audit_.add(entry);
}

void Monitor::note_traffic() {
  if (!traffic_is_news_.passed()) return;
  traffic_is_news_ = 1s;
  // At worst the sandbox is thought idle, which is no reason to cut its traffic.
  utimensat(AT_FDCWD, files_.root().activity_path(files_.id()).c_str(), nullptr, 0);
}

void Monitor::sync_files() const {
  try {
    files_.sync();
  } catch (const Error& error) {
    report(error.what());
  }
}

// All that can fail comes first, so that a failure leaves the old policy in force.
void Monitor::reload() {
  Judge fresh(files_);
  const LocalSettings& settings = fresh.settings();
  const bool uses_roots = has_egress(fresh.policy());
  const std::string trust = cat(read_file(files_.ca_certificate()), uses_roots, settings.trust_file, '\n',
                                settings.trust_directories);
  if (trust != trust_in_use_) {
    front_.send(gateway::Trust{.authority = read_secret(files_.ca_key()),
                               .roots = (uses_roots ? settings : LocalSettings{}).open_trust_store()});
  }
  const bool first = std::exchange(trust_in_use_, trust).empty();
  if (!first && fresh.policy() != judge_.policy()) audit_.add(AuditEntry("policy"));
  judge_ = std::move(fresh);
  credentials_.load(judge_.policy());
  udp_.review();
  sync_timer_ = loop_.after(kSyncDelay, [this] { sync_files(); });
}

void Monitor::serve_control(const std::string& request, const ControlServer::Confirm& confirm) {
  if (request == kReload) {
    reload();
  } else if (request == kFlush) {
    if (trust_in_use_.empty()) return confirm();
    link_.audit_drops();
  } else {
    throw Error(Exit::unsupported, request, "this gateway knows no such request",
                "suspend and wake the sandbox");
  }
  // A flush needs this too: the front sends the audit records that it holds before it answers.
  have_front_ask_again(confirm);
}

void Monitor::have_front_ask_again(const ControlServer::Confirm& confirm) {
  awaiting_front_.push_back(confirm);
  front_.send(gateway::PolicyChanged{});
}

void Monitor::serve(const Fd& stop) {
  try {
    reload();               // now, while the VM is being launched
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): await_gateway asks again, and is told
  }
  EventLoop::Handle grace;
  bool stopping = false;
  EventLoop::Handle stop_watch = loop_.watch(stop.get(), EPOLLIN, [&] {
    stopping = true;
    stop_watch.reset();
    front_.hang_up();
    grace = loop_.after(kStopGrace, [] {});
  });
  while (!front_.closed() && (!stopping || grace.active())) {
    loop_.turn();
    audit_.flush();
  }
  if (!stopping) throw Error(Exit::failed, {}, "the front has ended");
}

void Monitor::run(const Fd& stop) {
  const auto finish_log = [&] {
    udp_.close_all();
    link_.audit_drops();
    audit_.flush();
  };
  try {
    serve(stop);
  } catch (const Error& error) {
    audit_.add(AuditEntry("failure").set("reason", error.what()));
    finish_log();
    throw;
  }
  finish_log();
}

}  // namespace space

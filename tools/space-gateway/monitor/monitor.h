// The privileged half of a gateway: the table of what a front may ask for.
//
// The front may have been taken over by the guest. So every request that does something is decided here
// again, from the policy and the monitor's own evidence, whatever the front was told before.
#pragma once

#include <deque>

#include "monitor/control_server.h"
#include "monitor/credentials.h"
#include "monitor/dialer.h"
#include "monitor/front_link.h"
#include "monitor/link_watch.h"
#include "monitor/names.h"
#include "monitor/udp_relay.h"

namespace space {

class Monitor {
 public:
  Monitor(GatewayFiles files, Fd front, Fd control, Fd netns);

  // Serves until the front ends or `stop` turns readable. Throws if the front breaks the protocol.
  void run(const Fd& stop);

 private:
  void handle(const gateway::Ready& message);
  void handle(const gateway::Resolve& request);
  void handle(const gateway::Admit& request);
  void handle(const gateway::Connect& request);
  void handle(const gateway::FetchSecret& request);
  void handle(const gateway::Audit& message);
  void handle(const gateway::PolicyApplied& message);

  void serve_control(const std::string& request, const ControlServer::Confirm& confirm);
  void reload();
  void sync_files() const;
  Decision decide(const gateway::Endpoint& endpoint);
  bool may_get_credentials(const gateway::Endpoint& endpoint, const Decision& decision);
  void have_front_ask_again(const ControlServer::Confirm& confirm);
  void audit(const gateway::AuditRecord& record);
  void note_traffic();
  void serve(const Fd& stop);

  GatewayFiles files_;
  Fd netns_;
  EventLoop loop_;
  AuditLog audit_;
  Judge judge_;
  ResolverClient resolver_;
  ResolverClient host_resolver_;  // for the proxy's name, where the other is a pod's
  Names names_;
  Dialer dialer_;
  Credentials credentials_;
  UdpRelay udp_;
  LinkWatch link_;
  FrontLink front_;
  ControlServer control_;

  std::string trust_in_use_;
  std::deque<ControlServer::Confirm> awaiting_front_;
  EventLoop::Handle sync_timer_;
  Deadline traffic_is_news_ = 0s;
};

}  // namespace space

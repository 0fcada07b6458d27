// The way into a sandbox, for the routes that an attachment token opens.
#pragma once

#include "client/served_client.h"
#include "client/session.h"
#include "front/errand.h"

namespace space::api {

class FrontPassage : public Passage {
 public:
  FrontPassage(Server& server, Credentials credentials)
      : server_(server), credentials_(std::move(credentials)) {}

  Dialled dial(const Json& request, Deadline deadline) override;
  JsonLines watch(const Json& request) override;
  Json advice(const Json& request) override { return server_.root.ask("advice", request, credentials_); }

 private:
  Server& server_;
  Credentials credentials_;
};

enum class Wakes : bool { no, yes };

ServedClient client_of(const Errand& errand, const std::string& sandbox, Wakes wakes);

// Runs `work` on the sandbox that is the call's first operand. What fails in there is the guest's state, and
// not a fault of the server: a 409.
void in_guest(Call& call, Wakes wakes, const std::function<void(const Client&)>& work);

// Until the session has finished, or the client has gone. `each_turn` is called after each.
std::optional<Outcome> run_session(const Errand& errand, Session& session,
                                   const std::function<void()>& each_turn = {});

}  // namespace space::api

// On whose behalf the root side is asked for something.
#pragma once

#include "front/call.h"

namespace space::api {

struct Errand {
  // It goes on whether or not anyone waits for it.
  Errand(Server& its_server, Credentials its_credentials)
      : server(its_server), credentials(std::move(its_credentials)) {}
  // Its waits end in HttpCut once the client has gone.
  Errand(Call& its_call) : server(its_call.server()), credentials(its_call.credentials()), call(&its_call) {}

  Json ask(std::string_view operation, Json request = Json::object()) const {
    return server.root.ask(operation, std::move(request), credentials);
  }
  void watch(PollSet& set) const {
    if (call != nullptr) notice_hang_up(*call, set);
  }

  Server& server;
  Credentials credentials;
  Call* call = nullptr;
};

// For work that a client's going must not leave half done.
inline Errand to_its_end(const Call& call) { return {call.server(), call.credentials()}; }

}  // namespace space::api

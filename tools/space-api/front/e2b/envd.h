// The calls that E2B's daemon would take in the guest. Here the agent carries them out.
#pragma once

#include "front/e2b/account.h"
#include "front/e2b/connect.h"

namespace space::api::e2b {

struct Rpc {
  Call& call;
  const Client& client;

  // The one that the header Authorization names.
  Account account() const;
};

struct Methods {
  std::map<std::string, std::function<Json(const Rpc&, const Json& request)>> unary;
  // Each gets the first message of its request.
  std::map<std::string,
           std::function<void(const Rpc&, const Json& request, MessageReader& more, MessageWriter& answer)>>
      streams;
};

Methods process_methods();
Methods filesystem_methods();

// GET, POST and PUT of /files.
void transfer_files(Call& call, const Client& client);
// What a file's extended attributes hold of it.
constexpr std::string_view kMetadataAttribute = "user.e2b.";

}  // namespace space::api::e2b

// Errors as E2B's SDKs tell them apart.
#pragma once

#include "api_wire/failure.h"
#include "front/call.h"

namespace space::api::e2b {

// Its code in the Connect protocol does not follow from its status.
class RpcError : public StatusError {
 public:
  RpcError(std::uint16_t status, const char* name, const Error& error)
      : StatusError(status, error), name_(name) {}
  const char* name() const { return name_; }

 private:
  const char* name_;
};

// For a sandbox that is paused or gone. The SDKs look for these words.
StatusError not_running();
StatusError not_supported(std::string_view what, std::string_view remedy = "see docs/e2b.md");

std::uint16_t status_of_error(const std::exception& error);
// {"code": "not_found", "message"}
Json rpc_failure(const std::exception& error);

// Refuses a member that is neither among `known` nor empty, so that no wish is dropped in silence.
void refuse_other_members(const Json& object, const std::vector<std::string>& known);
Json body_of(Call& call, const std::vector<std::string>& known);

}  // namespace space::api::e2b

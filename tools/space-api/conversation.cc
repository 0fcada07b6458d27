#include "space-api/conversation.h"

#include "api_wire/failure.h"
#include "common/text.h"
#include "gateway_state/presets.h"
#include "os/unix_socket.h"
#include "space-api/access.h"
#include "space-api/attachments.h"
#include "space-api/verbs.h"
#include "tenant/share.h"

namespace space::api {
namespace {

constexpr auto kPatience = 60s;

void check_caller(Conversation& talk) {
  const Caller caller = talk.caller();
  talk.answer(Json::object({{"admin", caller.manages && caller.tenant.empty()}}));
}

void describe_tenant(Conversation& talk) {
  const Root view = talk.view_of(talk.manager());
  if (view.tenant().empty()) return talk.answer(Json::object({{"admin", true}}));
  talk.answer(
      Json::object({{"admin", false}, {"tenant", view.tenant()}, {"limits", describe_allowance(view)}}));
}

void describe_preset(Conversation& talk) {
  Json entries = Json::array();
  for (const PolicyEntry& entry : load_preset(talk.view_of(talk.manager()), talk.request()["name"].string()))
    entries.push(entry.text());
  talk.answer(Json::object({{"allow", entries}}));
}

void dispatch(Conversation& talk) {
  const std::map<std::string, void (*)(Conversation&)> operations{{"check", check_caller},
                                                                  {"tenant", describe_tenant},
                                                                  {"preset", describe_preset},
                                                                  {"verb", run_verb},
                                                                  {"token", issue_token},
                                                                  {"pass", issue_pass},
                                                                  {"passes", issue_passes},
                                                                  {"find_pass", find_pass},
                                                                  {"probe", probe},
                                                                  {"dial", dial},
                                                                  {"watch", watch},
                                                                  {"advice", advise},
                                                                  {"expose", expose}};
  operations.at(talk.request()["op"].string())(talk);
}

}  // namespace

Conversation::Conversation(const Root& root, const Listeners& listeners, JsonLines& front)
    : root_(root), front_(front), request_(front.receive(kPatience)) {
  std::vector<Fd> descriptors = front.take_descriptors();
  if (request_.has("upload") && !descriptors.empty()) upload_ = std::move(descriptors.back());
  if (!descriptors.empty() && descriptors.front()) user_ = listeners.user_of(descriptors.front());
}

Caller Conversation::caller() const {
  if (!request_.has("token")) return user_ ? Caller::of_user(*user_) : throw no_token();
  const auto caller = Caller::of_token(root_, request_["token"].string());
  if (!caller)
    throw unauthorized("is not one of this server's, or was revoked",
                       "the host's operator makes one with `space token create`");
  if (caller->expires_at != kNoExpiry && caller->expires_at <= unix_time())
    throw unauthorized("has expired", "get another with a management token");
  return *caller;
}

Caller Conversation::manager() const {
  Caller found = caller();
  if (!found.manages) {
    throw Error(Exit::denied, "the token", "opens only one sandbox's commands, files and ports",
                "use a management token");
  }
  return found;
}

void Conversation::answer(const Json& line, const std::vector<int>& descriptors) const {
  front_.send(line, kPatience, descriptors);
}

void converse(const Root& root, const Listeners& listeners, JsonLines front) noexcept {
  try {
    Conversation talk(root, listeners, front);
    dispatch(talk);
  } catch (const std::exception& error) {
    send_with(front.fd(), failure_json(error).dump() + '\n', {});
  }
}

}  // namespace space::api

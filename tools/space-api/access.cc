#include "space-api/access.h"

#include "api_wire/failure.h"
#include "common/random.h"
#include "common/sha256.h"
#include "common/text.h"
#include "provision/spec.h"
#include "sandbox/lease.h"
#include "sandbox/sandbox.h"

namespace space::api {
namespace {

constexpr auto kLongestTtl = 7 * 24h;
constexpr std::size_t kMostPublicPorts = 64;

Record record_of(const Root& view, const std::string& name) {
  auto record = read_record(view, resolve_sandbox(view, name));
  if (!record) throw Error(Exit::not_found, name, "no such sandbox");
  return *std::move(record);
}

bool is_public(const Record& record, std::uint16_t port) {
  return record.public_ports.contains(port) || (record.ingress && record.ingress->is_public);
}

std::optional<Access> public_access(const Conversation& talk, const std::string& id) {
  const auto port = port_in(talk.request());
  auto record = port && is_id(id) ? read_record(talk.root(), id) : std::nullopt;
  if (!record || !is_public(*record, *port)) return std::nullopt;
  return Access{talk.root().of_tenant(record->tenant), *std::move(record)};
}

}  // namespace

std::optional<std::uint16_t> port_in(const Json& request) {
  if (!request.has("port")) return std::nullopt;
  return static_cast<std::uint16_t>(parse_count(request["port"].text(), "the port", 1, UINT16_MAX));
}

Access access_of(const Conversation& talk) {
  const std::string name = talk.request()["sandbox"].string();
  if (auto access = public_access(talk, name)) return *std::move(access);
  const Caller caller = talk.caller();
  if (!caller.attaches) {
    throw Error(Exit::denied, "the token", "a management token does not open commands, files or ports",
                "POST /v1/sandboxes/NAME/token gives one that does");
  }
  if (caller.only_ports && !port_in(talk.request()))
    throw Error(Exit::denied, "the token", "opens only ports");
  const Root view = talk.view_of(caller);
  Record record = record_of(view, caller.sandbox.empty() ? name : caller.sandbox);
  if (name != record.id && name != name_in(view, record))
    throw Error(Exit::denied, name, "the token is for another sandbox");
  std::string pass = attachment_token(view, caller, record.id, kNoExpiry);
  return {view, std::move(record), std::move(pass)};
}

void issue_token(Conversation& talk) {
  const Caller caller = talk.manager();
  const Json& request = talk.request();
  const auto ttl = parse_whole_seconds(request.has("ttl") ? request["ttl"].text() : "1h", "ttl");
  if (ttl < 1s || ttl > kLongestTtl) throw Error(Exit::usage, "ttl", "is not from a second to 7 days");
  const std::string id = resolve_sandbox(talk.view_of(caller), request["sandbox"].string());
  const std::int64_t end = unix_time() + ttl.count();
  talk.answer(Json::object({{"token", attachment_token(talk.root(), caller, id, end)},
                            {"sandbox", id},
                            {"expires", format_time(end)}}));
}

void issue_passes(Conversation& talk) {
  Caller caller = talk.manager();
  const std::string id = resolve_sandbox(talk.view_of(caller), talk.request()["sandbox"].string());
  Json passes = Json::object({{"pass", attachment_token(talk.root(), caller, id, kNoExpiry)}});
  caller.only_ports = true;
  talk.answer(passes.set("ports_pass", attachment_token(talk.root(), caller, id, kNoExpiry)));
}

void expose(Conversation& talk) {
  const Root view = talk.view_of(talk.manager());
  const Json& request = talk.request();
  const std::uint16_t port = port_in(request).value();
  Record record = record_of(view, request["sandbox"].string());
  if (request.has("public")) {
    Sandbox sandbox = Sandbox::lock(view, record.id);
    if (!request["public"].boolean() && record.ingress && record.ingress->is_public)
      throw Error(Exit::conflict, record.title(), "its ingress makes every port public");
    std::set<std::uint16_t>& ports = sandbox.record().public_ports;
    request["public"].boolean() ? void(ports.insert(port)) : void(ports.erase(port));
    if (ports.size() > kMostPublicPorts)
      throw Error(Exit::conflict, record.title(), cat("has ", kMostPublicPorts, " public ports already"));
    sandbox.save();
    record = sandbox.record();
  }
  talk.answer(Json::object({{"sandbox", record.id}, {"port", port}, {"public", is_public(record, port)}}));
}

void issue_pass(Conversation& talk) {
  const Access access = access_of(talk);
  talk.answer(Json::object({{"id", access.record.id}, {"pass", access.pass}}));
}

void find_pass(Conversation& talk) {
  const Json& request = talk.request();
  const Root& root = talk.root();
  const std::string before = unescape_bytes(request["before"].string());
  const std::string after = request["after"].string();
  const std::vector<Token> tokens = list_tokens(root);
  for (const std::string& id :
       request.has("sandbox") ? std::vector{request["sandbox"].string()} : sandbox_ids(root)) {
    const auto record = is_id(id) ? read_record(root, id) : std::nullopt;
    for (const Token& token : tokens) {
      if (!record || (!token.tenant.empty() && token.tenant != record->tenant)) continue;
      const std::string pass = attachment_token(root, Caller::of_token(token), id, kNoExpiry);
      if (same_digest(sha256(cat(before, pass, after)), request["digest"].string()))
        return talk.answer(Json::object({{"id", id}, {"pass", pass}}));
    }
  }
  throw StatusError(401, Error(Exit::denied, {}, "invalid signature"));
}

void probe(Conversation& talk) {
  const std::string id = talk.request()["sandbox"].string();
  const auto record = is_id(id) ? read_record(talk.root(), id) : std::nullopt;
  if (record && !record->ingress) access_of(talk);
  const bool is_running = record && record->state == State::running && !is_going_down(*record) &&
                          !(record->timer && record->timer->has_run_out());
  talk.answer(Json::object({{"running", is_running}, {"ingress", record && record->ingress}}));
}

}  // namespace space::api

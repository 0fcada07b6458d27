#include "space-api/attachments.h"

#include <unistd.h>

#include "api_wire/failure.h"
#include "client/connection.h"
#include "client/local_client.h"
#include "client/local_watch.h"
#include "common/file.h"
#include "common/random.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "gateway_state/advice.h"
#include "provision/spec.h"
#include "sandbox/sandbox.h"

namespace space::api {
namespace {

constexpr auto kLongestTtl = 7 * 24h;
constexpr std::size_t kMostPublicPorts = 64;
constexpr auto kAgentsTime = 3s;

std::optional<std::uint16_t> port_in(const Json& request) {
  if (!request.has("port")) return std::nullopt;
  return static_cast<std::uint16_t>(parse_count(request["port"].text(), "the port", 1, UINT16_MAX));
}

Record record_of(const Root& view, const std::string& name) {
  auto record = read_record(view, resolve_sandbox(view, name));
  if (!record) throw Error(Exit::not_found, name, "no such sandbox");
  return *std::move(record);
}

struct Access {
  Root view;
  Record record;
  std::string pass;  // none for a public port
};

std::optional<Access> public_access(const Conversation& talk, const std::string& id) {
  const auto port = port_in(talk.request());
  auto record = port && is_id(id) ? read_record(talk.root(), id) : std::nullopt;
  if (!record || !record->public_ports.contains(*port)) return std::nullopt;
  return Access{talk.root().of_tenant(record->tenant), *std::move(record)};
}

Access access_of(const Conversation& talk) {
  const std::string name = talk.request()["sandbox"].string();
  if (auto access = public_access(talk, name)) return *std::move(access);
  const Caller caller = talk.caller();
  if (!caller.attaches) {
    throw Error(Exit::denied, "the token", "a management token does not open commands, files or ports",
                "POST /v1/sandboxes/NAME/token gives one that does");
  }
  const Root view = talk.view_of(caller);
  Record record = record_of(view, caller.sandbox.empty() ? name : caller.sandbox);
  if (name != record.id && name != name_in(view, record))
    throw Error(Exit::denied, name, "the token is for another sandbox");
  std::string pass = attachment_token(view, caller, record.id, kNoExpiry);
  return {view, std::move(record), std::move(pass)};
}

// The watch of one who knew the guest at the request's timeline. It throws if that guest is gone.
LocalWatch watch_for(const Access& access, const Json& request) {
  Record known = access.record;
  known.timeline = parse_count(request["timeline"].text(), "timeline", 0, INT64_MAX);
  LocalWatch sandbox(access.view, known, !request["wake"].boolean());
  sandbox.doubt();
  sandbox.interrupted();
  return sandbox;
}

// The caller cannot see the server's stderr, so it is told why.
Exit wake_or_explain(const Root& view, const std::string& id) {
  const Fd said = memory_file();
  check(dup2(said.get(), STDERR_FILENO), "keep a wake's errors");
  const Exit code = driver::wake_once(view, id);
  ErrorMarks marks;
  marks.take_out(read_file(said.proc_path()));
  if (code != Exit::ok && code != Exit::conflict && marks.first_error())
    throw Error(code, title_of(view, id), "could not be woken: " + marks.first_error()->cause(),
                marks.first_error()->remedy());
  return code;
}

Fd try_agent(SandboxWatch& sandbox) {
  try {
    return sandbox.reachable() ? sandbox.dial(kAgentsTime) : Fd();
  } catch (const Error&) {
    return {};  // the client has the patience, and asks again
  }
}

Fd open_port(const Client& client, std::uint16_t port) {
  try {
    Connection connection(client, Connection::Probe::silence);
    connection.open_port(port);
    return connection.release();
  } catch (const Error& error) {
    throw StatusError(502, client.blame(error));
  }
}

void hand_over(const Conversation& talk, const Json& answer, const Fd& activity, const Fd& agent) {
  talk.answer(answer, agent ? std::vector{activity.get(), agent.get()} : std::vector{activity.get()});
}

void dial_again(const Conversation& talk, const Access& access, bool wakes) {
  const Fd activity = hold_activity(access.view, access.record.id, wakes);
  LocalWatch sandbox = watch_for(access, talk.request());
  hand_over(talk,
            Json::object({{"id", access.record.id},
                          {"pass", access.pass},
                          {"timeline", sandbox.record().timeline},
                          {"cuts", sandbox.record().cuts}}),
            activity, try_agent(sandbox));
}

}  // namespace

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

void expose(Conversation& talk) {
  const Root view = talk.view_of(talk.manager());
  const Json& request = talk.request();
  const std::uint16_t port = port_in(request).value();
  Record record = record_of(view, request["sandbox"].string());
  if (request.has("public")) {
    Sandbox sandbox = Sandbox::lock(view, record.id);
    std::set<std::uint16_t>& ports = sandbox.record().public_ports;
    request["public"].boolean() ? void(ports.insert(port)) : void(ports.erase(port));
    if (ports.size() > kMostPublicPorts)
      throw Error(Exit::conflict, record.title(), cat("has ", kMostPublicPorts, " public ports already"));
    sandbox.save();
    record = sandbox.record();
  }
  talk.answer(
      Json::object({{"sandbox", record.id}, {"port", port}, {"public", record.public_ports.contains(port)}}));
}

void issue_pass(Conversation& talk) {
  const Access access = access_of(talk);
  talk.answer(Json::object({{"id", access.record.id}, {"pass", access.pass}}));
}

void dial(Conversation& talk) {
  const Access access = access_of(talk);
  const auto port = port_in(talk.request());
  const bool wakes = talk.request()["wake"].boolean();
  if (talk.request().has("timeline") && !port) return dial_again(talk, access, wakes);

  const LocalClient client(access.view, access.record.id, wakes ? Wake(wake_or_explain) : Wake());
  const Record& record = client.record();
  const bool is_public = access.pass.empty();
  const Json answer = Json::object({{"id", record.id},
                                    {"pass", access.pass},
                                    {"timeline", record.timeline},
                                    {"cuts", record.cuts},
                                    {"name", name_in(access.view, record)},
                                    {"template", record.template_name},
                                    {"command", (is_public ? CommandDefaults() : record.command).to_json()},
                                    {"gateway_env", is_public ? StringMap() : record.gateway_env},
                                    {"patience_ms", client.patience().count()},
                                    {"since", client.since()}});
  hand_over(talk, answer, client.activity(), port ? open_port(client, *port) : try_agent(*client.watch()));
}

void watch(Conversation& talk) {
  const Access access = access_of(talk);
  const bool is_use = talk.request()["wake"].boolean();
  const Fd activity = hold_activity(access.view, access.record.id, is_use);
  const auto touch = [&] {
    if (is_use) futimens(activity.get(), nullptr);
  };
  const Rollback last_use(touch);
  LocalWatch sandbox = watch_for(access, talk.request());
  Json told;
  Deadline next_check = kCheckInterval;
  for (bool is_wanted = true; is_wanted; sandbox.interrupted()) {
    const Json now = Json::object({{"state", name_of(sandbox.state())},
                                   {"reachable", sandbox.reachable()},
                                   {"cuts", sandbox.record().cuts}});
    if (now != std::exchange(told, now)) talk.answer(now);
    if (next_check.passed()) {
      access_of(talk);
      touch();
      next_check = kCheckInterval;
    }
    PollSet set;
    set.wake_by(next_check);
    set.add(talk.fd(), POLLIN, [&] { is_wanted = false; });
    sandbox.watch(set);
    set.run();
  }
}

void advise(Conversation& talk) {
  const auto [view, record, pass] = access_of(talk);
  if (pass.empty()) throw no_token();
  talk.answer(
      advice_since({view, record.id, record.family}, record.title(), talk.request()["since"].string()));
}

}  // namespace space::api

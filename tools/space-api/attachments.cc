#include "space-api/attachments.h"

#include <unistd.h>

#include "api_wire/failure.h"
#include "client/connection.h"
#include "client/local_client.h"
#include "client/local_watch.h"
#include "common/file.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "gateway_state/advice.h"
#include "sandbox/sandbox.h"
#include "space-api/access.h"

namespace space::api {
namespace {

constexpr auto kAgentsTime = 3s;

bool wakes(const Access& access, const Json& request) {
  return request["wake"].boolean() && access.record.ingress.value_or(Ingress()).wakes;
}

// The watch of one who knew the guest at the request's timeline. It throws if that guest is gone.
LocalWatch watch_for(const Access& access, const Json& request) {
  Record known = access.record;
  known.timeline = parse_count(request["timeline"].text(), "timeline", 0, INT64_MAX);
  LocalWatch sandbox(access.view, known, !wakes(access, request));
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

void dial_again(const Conversation& talk, const Access& access) {
  const Fd activity = hold_activity(access.view, access.record.id, wakes(access, talk.request()));
  LocalWatch sandbox = watch_for(access, talk.request());
  hand_over(talk,
            Json::object({{"id", access.record.id},
                          {"pass", access.pass},
                          {"timeline", sandbox.record().timeline},
                          {"cuts", sandbox.record().cuts}}),
            activity, try_agent(sandbox));
}

}  // namespace

void dial(Conversation& talk) {
  const Access access = access_of(talk);
  const auto port = port_in(talk.request());
  if (talk.request().has("timeline") && !port) return dial_again(talk, access);

  const LocalClient client(access.view, access.record.id,
                           wakes(access, talk.request()) ? Wake(wake_or_explain) : Wake());
  const Record& record = client.record();
  const Json answer = Json::object({{"id", record.id},
                                    {"pass", access.pass},
                                    {"timeline", record.timeline},
                                    {"cuts", record.cuts},
                                    {"name", name_in(access.view, record)},
                                    {"template", record.template_name},
                                    {"command", (port ? CommandDefaults() : record.command).to_json()},
                                    {"gateway_env", port ? StringMap() : record.gateway_env},
                                    {"host", record.ingress.value_or(Ingress()).host},
                                    {"patience_ms", client.patience().count()},
                                    {"since", client.since()}});
  hand_over(talk, answer, client.activity(), port ? open_port(client, *port) : try_agent(*client.watch()));
}

void watch(Conversation& talk) {
  const Access access = access_of(talk);
  const bool is_use = wakes(access, talk.request());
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

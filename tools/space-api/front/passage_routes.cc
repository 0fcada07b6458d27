// What the command line uses: the served verbs as they are, and the agent's own protocol. docs/protocol.md
// has both.
#include "api_wire/failure.h"
#include "front/guest.h"
#include "front/routes.h"
#include "front/splice.h"
#include "front/task.h"
#include "front/verb_run.h"

namespace space::api {
namespace {

void relay_verb(Call& call) {
  const Json arguments = call.leading_json();
  std::optional<Upload> upload;
  if (call.header("content-type") == kBytes) upload.emplace(call);
  VerbRun run(call, call.operand(0), arguments, upload ? upload->source() : -1);
  while (const auto line = run.next()) call.write_line(*line);
}

Json upgrade_request(const Call& call) {
  if (!same_text(call.header("upgrade"), "space"))
    throw Error(Exit::usage, "the request", "lacks the header Upgrade: space");
  Json request = Json::object({{"sandbox", call.operand(0)}, {"wake", call.flag("wake")}});
  return call.query("timeline") ? request.set("timeline", call.number("timeline", 0, 0, INT64_MAX)) : request;
}

void upgrade_to(Call& call, SpliceEnd inner, const std::function<void(PollSet&)>& each_turn = {}) {
  call.begin({.status = 101, .headers = {{"Upgrade", "space"}}});
  auto [socket, received] = call.release();
  splice({socket.get(), std::move(received)}, std::move(inner), each_turn);
}

// The client may never ask for a watch, so one of ours ends its connection when its token is revoked.
void relay_agent(Call& call) {
  FrontPassage passage(call.server(), call.credentials());
  Json request = upgrade_request(call);
  Passage::Dialled dialled = passage.dial(request, RootSide::kPatience);
  if (!dialled.agent) dialled.agent = make_socket_pair().first;  // which has ended
  request.set("sandbox", dialled.answer["id"]).set("timeline", dialled.answer["timeline"]);
  const Deadline unwatched = 1s;
  std::optional<JsonLines> watch;
  upgrade_to(call, {dialled.agent.get(), dialled.answer.dump() + '\n'}, [&](PollSet& set) {
    if (!unwatched.passed()) return set.wake_by(unwatched);
    if (!watch) watch = passage.watch(request);
    set.add(watch->fd(), POLLIN, [&] {
      if (!watch->fill()) throw HttpCut("its watch has ended");
      while (watch->next()) continue;
    });
  });
}

void relay_standing(Call& call) {
  call.required("timeline");
  Json request = upgrade_request(call);
  const Json access = call.ask("pass", request);
  const JsonLines lines = call.server().watches.subscribe(
      call.server().root, request.set("sandbox", access["id"]), access["pass"].string());
  upgrade_to(call, {lines.fd()});
}

void advise(Call& call) {
  call.reply(200, call.ask("advice",
                           Json::object({{"sandbox", call.operand(0)}, {"since", call.required("since")}})));
}

}  // namespace

Routes passage_routes() {
  return {
      {"POST", "/v1/verbs/*", relay_verb},
      {"GET", "/v1/sandboxes/*/agent", relay_agent, {"wake", "timeline"}},
      {"GET", "/v1/sandboxes/*/standing", relay_standing, {"wake", "timeline"}},
      {"GET", "/v1/sandboxes/*/advice", advise, {"since"}},
  };
}

}  // namespace space::api

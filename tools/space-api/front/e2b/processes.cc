// envd's processes, which are the agent's commands, known by their pids.
#include <csignal>
#include <cstring>

#include "client/feed.h"
#include "client/outcome.h"
#include "client/processes.h"
#include "common/base64.h"
#include "common/text.h"
#include "front/command_request.h"
#include "front/e2b/envd.h"
#include "front/e2b/errors.h"
#include "front/e2b/sandbox.h"
#include "front/guest.h"

namespace space::api::e2b {
namespace {

Json event(std::string_view kind, Json content = Json::object()) {
  return Json::object({{"event", Json::object({{kind, std::move(content)}})}});
}

// {pid, config, tag}. The last two are in the note that a command of ours is started with.
Json describe(const ProcessEntry& entry) {
  Json note = Json::parse(entry.note.empty() ? "{}" : entry.note, "a process's note");
  if (!note.has("config") && !entry.argv.empty())
    note.set("config", Json::object({{"cmd", entry.argv.front()},
                                     {"args", Json::array_of(std::span(entry.argv).subspan(1))}}));
  return note.set("pid", entry.pid);
}

std::string note_for(const Json& request) {
  Json note =
      request.has("tag") ? Json::object({{"tag", c_string_in(request["tag"], kKiB)}}) : Json::object();
  std::string whole = Json(note).set("config", request["process"]).dump();
  return whole.size() <= kMaxNote ? whole : note.dump();
}

ProcessEntry selected(const Client& client, const Json& request) {
  const Json selector = request["process"];
  const bool by_tag = selector.has("tag");
  const Json wanted = by_tag ? Json(selector["tag"].string())
                             : Json(parse_count(selector["pid"].text(), "pid", 0, UINT32_MAX));
  for (ProcessEntry& entry : list_processes(client)) {
    if (!entry.outcome && (by_tag ? describe(entry)["tag"] : Json(entry.pid)) == wanted)
      return std::move(entry);
  }
  throw Error(Exit::not_found, {},
              cat("process with ", by_tag ? "tag " : "pid ", wanted.text(), " not found"));
}

WindowSize size_in(const Json& pty) {
  return window_size_in(Json::object({{"rows", pty["size"]["rows"]}, {"columns", pty["size"]["cols"]}}));
}

Json end_of(const Outcome& outcome) {
  if (outcome.ending == Ending::timed_out)
    throw RpcError(504, "deadline_exceeded", Error(Exit::conflict, {}, "the command has run out of time"));
  if (!outcome.detail.empty()) throw Error(Exit::usage, {}, outcome.detail);
  const bool has_exited = outcome.ending == Ending::exited;
  const char* const signal = has_exited ? nullptr : sigdescr_np(outcome.code);
  const std::string status = has_exited
                                 ? cat("exit status ", outcome.code)
                                 : "signal: " + (signal != nullptr ? lower_case(signal) : cat(outcome.code));
  Json end = Json::object(
      {{"exitCode", has_exited ? outcome.code : -1}, {"exited", has_exited}, {"status", status}});
  return outcome.code == 0 ? end
                           : end.set("error", outcome.out_of_memory ? status + " (out of memory)" : status);
}

void follow(const Rpc& rpc, const SessionRequest& request, bool has_terminal, MessageWriter& answer) {
  std::optional<Session> session;
  const auto announce = [&] {
    if (session->has_attached() && !rpc.call.has_begun())
      answer.write(event("start", Json::object({{"pid", session->pid()}})));
  };
  const auto take = [&](Stream stream, std::uint64_t, std::string_view bytes) {
    announce();
    const char* const plain = stream == kStdout ? "stdout" : "stderr";
    if (!bytes.empty())
      answer.write(event("data", Json::object({{has_terminal ? "pty" : plain, base64_encode(bytes)}})));
  };
  session.emplace(rpc.client, request, SessionEnds{.take = take});
  const auto outcome = run_session(rpc.call, *session, [&] {
    announce();
    answer.keep_alive(event("keepalive"));
  });
  answer.write(event("end", end_of(outcome.value())));
}

void start(const Rpc& rpc, const Json& request, MessageReader& /*more*/, MessageWriter& answer) {
  refuse_other_members(request, {"process", "pty", "tag", "stdin"});
  const Json config = request["process"];
  const Account account = rpc.account();
  const std::string directory = config["cwd"].string_or("");
  const bool has_terminal = request.has("pty");
  SessionRequest session{
      .command = {
          .argv = {c_string_in(config["cmd"])},
          .environment = to_assignments(variables_about(rpc.client.record())),
          .workdir = account.resolve(directory.empty() ? rpc.client.record().command.workdir : directory),
          .user = account.name,
          .timeout = std::chrono::milliseconds(std::min<std::uint64_t>(
              parse_number(rpc.call.header("connect-timeout-ms")).value_or(0), 9'999'999'999)),
          .takes_input = has_terminal || request["stdin"].boolean_or(true),
          .terminal = has_terminal ? std::optional(size_in(request["pty"])) : std::nullopt,
          .outlives_client = true,
          .awaits_output = !has_terminal,
          .note = note_for(request)}};
  for (const Json& argument : config["args"].items()) session.command.argv.push_back(c_string_in(argument));
  add_variables(session, config["envs"]);
  follow(rpc, session, has_terminal, answer);
}

void connect(const Rpc& rpc, const Json& request, MessageReader& /*more*/, MessageWriter& answer) {
  const ProcessEntry process = selected(rpc.client, request);
  follow(rpc, {.process = process.id, .from = process.output}, process.terminal, answer);
}

Feed feed_for(const Rpc& rpc, const Json& request) {
  return {rpc.client, selected(rpc.client, request).id, [&](PollSet& set) { notice_hang_up(rpc.call, set); }};
}

std::string bytes_in(const Json& input) {
  const Json text = input.has("pty") ? input["pty"] : input["stdin"];
  const auto bytes = base64_decode(text.string_or(""));
  if (!bytes) text.reject("is not Base64");
  return *bytes;
}

void stream_input(const Rpc& rpc, const Json& request, MessageReader& more, MessageWriter& answer) {
  Feed feed = feed_for(rpc, request["start"]);
  while (const auto message = more.next()) feed.write(bytes_in((*message)["data"]["input"]));
  answer.write(Json::object());
}

Json list(const Rpc& rpc, const Json& /*request*/) {
  Json processes = Json::array();
  for (const ProcessEntry& entry : list_processes(rpc.client)) {
    if (!entry.outcome) processes.push(describe(entry));
  }
  return Json::object({{"processes", processes}});
}

Json send_input(const Rpc& rpc, const Json& request) {
  feed_for(rpc, request).write(bytes_in(request["input"]));
  return Json::object();
}

Json close_input(const Rpc& rpc, const Json& request) {
  feed_for(rpc, request).end();
  return Json::object();
}

Json send_signal(const Rpc& rpc, const Json& request) {
  const Json signal = request["signal"];
  const bool kills = signal == "SIGNAL_SIGKILL" || signal == SIGKILL;
  if (!kills && signal != "SIGNAL_SIGTERM" && signal != SIGTERM)
    signal.reject("expected SIGNAL_SIGTERM or SIGNAL_SIGKILL");
  signal_process(rpc.client, selected(rpc.client, request).id, kills ? SIGKILL : SIGTERM);
  return Json::object();
}

Json resize(const Rpc& rpc, const Json& request) {
  resize_terminal(rpc.client, selected(rpc.client, request).id, size_in(request["pty"]));
  return Json::object();
}

}  // namespace

Methods process_methods() {
  const std::string service = "/process.Process/";
  return {.unary = {{service + "List", list},
                    {service + "SendInput", send_input},
                    {service + "CloseStdin", close_input},
                    {service + "SendSignal", send_signal},
                    {service + "Update", resize}},
          .streams = {{service + "Start", start},
                      {service + "Connect", connect},
                      {service + "StreamInput", stream_input}}};
}

}  // namespace space::api::e2b

// Commands. They live in the guest, so one request may start what another reads, feeds or signals.
#include "client/feed.h"
#include "client/outcome.h"
#include "client/processes.h"
#include "common/base64.h"
#include "common/text.h"
#include "front/command_request.h"
#include "front/guest.h"
#include "front/routes.h"
#include "front/task.h"

namespace space::api {
namespace {

// What may lie in this process and its sockets when it is killed.
constexpr std::uint64_t kInTransit = 384 * kKiB;
constexpr std::size_t kMostBuffered = kMiB;
constexpr std::array kStreamNames{"stdout", "stderr"};

Json result_of(const Client& client, const Outcome& outcome) {
  Json result = Json::object();
  add_outcome(result, outcome);
  if (const std::string text = explain(outcome); !text.empty()) result.set("explanation", text);
  if (exit_code_of(outcome) == 0) return result;
  try {
    for (const auto& [key, value] : client.advice().erase("lines").members()) result.set(key, value);
  } catch (const Error&) {
    return result;  // the command's own result is worth more
  }
  return result;
}

void stream(Call& call, SessionRequest request) {
  request.in_transit = kInTransit;
  in_guest(call, Wakes::yes, [&](const Client& client) {
    std::optional<Session> session;
    const auto announce = [&] {
      if (session->has_attached() && !call.has_begun())
        call.write_line(Json::object({{"process", *session->process()}}));
    };
    const auto take = [&](Stream stream, std::uint64_t offset, std::string_view bytes) {
      announce();
      Json line = Json::object({{"stream", kStreamNames.at(stream)}, {"offset", offset}});
      call.write_line(bytes.empty() ? line.set("gap", true) : line.set("data", base64_encode(bytes)));
    };
    session.emplace(client, request, SessionEnds{.take = take});
    if (const auto outcome = run_session(call, *session, announce))
      call.write_line(result_of(client, *outcome));
  });
}

void start(Call& call) {
  stream(call, session_request_in(call.json(
                   {"command", "env", "workdir", "user", "timeout", "stdin", "terminal", "detach"})));
}

void read_output(Call& call) {
  stream(call, {.process = parse_process(call.operand(1)),
                .from = {call.number("stdout_offset", 0, 0, INT64_MAX / 2),
                         call.number("stderr_offset", 0, 0, INT64_MAX / 2)}});
}

// For short commands: the input and the output are text within the JSON.
void run_whole(Call& call) {
  const Json body = call.json({"command", "env", "workdir", "user", "timeout", "input"});
  SessionRequest request = session_request_in(body);
  const std::string input = body["input"].string_or("");
  request.command.takes_input = !input.empty();
  in_guest(call, Wakes::yes, [&](const Client& client) {
    const auto ends = make_socket_pair();
    std::optional<Task> feeder;
    if (!input.empty()) {
      feeder.emplace(ends.first.get(), [&] {
        write_all(ends.first.get(), input);
        shutdown(ends.first.get(), SHUT_WR);
      });
    }
    std::array<std::string, 2> output;
    bool is_truncated = false;
    const auto take = [&](Stream stream, std::uint64_t, std::string_view bytes) {
      const std::size_t room = kMostBuffered - output.at(stream).size();
      output.at(stream) += bytes.substr(0, room);
      is_truncated |= bytes.empty() || bytes.size() > room;
    };
    Session session(client, request, {.input = ends.second.get(), .take = take});
    Json result = result_of(client, run_session(call, session).value());
    call.reply(
        200,
        result.set("stdout", output[kStdout]).set("stderr", output[kStderr]).set("truncated", is_truncated));
  });
}

void list(Call& call) {
  in_guest(call, Wakes::no, [&](const Client& client) {
    Json commands = Json::array();
    for (const ProcessEntry& entry : list_processes(client)) commands.push(entry.to_json(client.record()));
    call.reply(200, Json::object({{"commands", commands}}));
  });
}

void write_input(Call& call) {
  const std::uint64_t process = parse_process(call.operand(1));
  const bool ends = call.flag("end");
  in_guest(call, Wakes::yes, [&](const Client& client) {
    Feed feed(client, process, [&](PollSet& set) { notice_hang_up(call, set); });
    for (std::string_view piece; !(piece = call.read_piece()).empty();) feed.write(piece);
    if (ends) feed.end();
  });
}

void send_signal(Call& call) {
  const std::uint64_t process = parse_process(call.operand(1));
  const Json body = call.json({"signal"});
  const int number = parse_signal(body.has("signal") ? body["signal"].text() : "TERM");
  in_guest(call, Wakes::yes, [&](const Client& client) { signal_process(client, process, number); });
}

void resize(Call& call) {
  const std::uint64_t process = parse_process(call.operand(1));
  const WindowSize size = window_size_in(call.json());
  in_guest(call, Wakes::yes, [&](const Client& client) { resize_terminal(client, process, size); });
}

}  // namespace

Routes command_routes() {
  const std::string commands = "/v1/sandboxes/*/commands";
  return {
      {"POST", "/v1/sandboxes/*/exec", run_whole},
      {"POST", commands, start},
      {"GET", commands, list},
      {"GET", commands + "/*/output", read_output, {"stdout_offset", "stderr_offset"}},
      {"POST", commands + "/*/input", write_input, {"end"}},
      {"POST", commands + "/*/signal", send_signal},
      {"POST", commands + "/*/resize", resize},
  };
}

}  // namespace space::api

#include "remote/server.h"

#include <unistd.h>

#include <thread>

#include "api_wire/failure.h"
#include "api_wire/token_kinds.h"
#include "common/text.h"
#include "http1/http_stream.h"
#include "http1/target.h"

namespace space {
namespace {

constexpr auto kPatience = 60s;
constexpr auto kWatchPatience = 5s;

Request request_to(const ServerAddress& server, const char* method, const Target& target,
                   const std::string& token) {
  Request request{.method = method, .target = target.text(), .authority = server.authority};
  if (!token.empty()) request.headers.push_back({"Authorization", "Bearer " + token});
  return request;
}

Target about_sandbox(const Json& request, const std::string& resource) {
  Target target{{"v1", "sandboxes", request["sandbox"].string(), resource}};
  for (const auto& [key, value] : Json(request).erase("sandbox").members())
    target.query.emplace(key, value.is_bool() ? value.dump() : value.text());
  return target;
}

Json read_json(HttpStream& http, Deadline deadline) {
  std::string body;
  for (std::string_view piece;
       !(piece = http.read_piece(deadline)).empty() && body.size() < JsonLines::kLongestLine;)
    body += piece;
  if (!body.starts_with('{'))
    throw Unreachable(Error(Exit::failed, "the server", "it does not answer as `space serve` does"));
  return unless_failure(Json::parse(body, "the server's answer"));
}

void expect_status(HttpStream& http, std::uint16_t wanted, Deadline deadline) {
  const std::uint16_t status = http.read_head(Http1Parser::Expect::response, deadline).status;
  if (status == wanted) return;
  read_json(http, deadline);
  throw Error(Exit::failed, "the server", cat("it answered with status ", status));
}

// A server that refuses may close before it has read everything. Its answer is then worth more than our
// error.
void send(HttpStream& http, const Request& request, const std::function<void()>& write_body = {}) {
  try {
    http.write_head(request);
    if (write_body) write_body();
    http.end_body(kPatience);
  } catch (const HttpCut& cut) {
    if (cut.timed_out()) throw;
  }
}

Json ask(HttpStream& http, const Request& request, Deadline deadline) {
  send(http, request);
  expect_status(http, 200, deadline);
  return read_json(http, deadline);
}

// Each of these requests has done nothing if the server says that it is too busy.
template <typename Talk>
auto talk_to(const ServerAddress& server, Deadline deadline, const Talk& talk) {
  for (const Deadline retries = deadline.earlier(kPatience);; std::this_thread::sleep_for(1s)) {
    try {
      HttpStream http(server.connect(deadline));
      return talk(http);
    } catch (const Unreachable& error) {
      if (error.status() != 429 || retries.remaining() < 10s) throw;
    } catch (const HttpCut& cut) {
      throw Unreachable(Error(Exit::failed, server.url, cut));
    } catch (const Malformed& error) {
      throw Unreachable(Error(Exit::failed, server.url, error, "does it want https://?"));
    }
  }
}

void upload(HttpStream& http, int file) {
  std::string buffer(kWindowBytes, '\0');
  while (const std::size_t size = read_some(file, buffer)) http.write_piece({buffer.data(), size}, kPatience);
}

int replay(HttpStream& http, const RemoteServer::Streams& streams) {
  for (std::string text;;) {
    const std::string_view piece = http.read_piece(Deadline::never());
    if (piece.empty() || text.size() > JsonLines::kLongestLine) throw HttpCut("its answer broke off");
    text += piece;
    for (std::size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1)) {
      const Json line = unless_failure(Json::parse(text.substr(0, end), "the server's answer"));
      if (line.has("out")) streams.out(unescape_bytes(line["out"].string()));
      if (line.has("err")) streams.err(unescape_bytes(line["err"].string()));
      if (line.has("exit")) return static_cast<int>(line["exit"].natural());
    }
  }
}

}  // namespace

RemoteServer::RemoteServer(std::string_view url, std::string_view token)
    : address_(ServerAddress::parse(url)), token_(trim(token)) {
  if (!token_.empty() && !is_token(token_))
    throw Error(Exit::usage, "SPACE_TOKEN", "has characters that no token has");
}

Json RemoteServer::get(const std::vector<std::string>& path) const {
  return talk_to(address_, kPatience, [&](HttpStream& http) {
    return ask(http, request_to(address_, "GET", {path}, token_), kPatience);
  });
}

int RemoteServer::run(const std::string& verb, const Json& arguments, const Streams& streams) const {
  if (Json::parse(arguments.dump(), verb) != arguments)
    throw Error(Exit::usage, {}, "a value or a file is not UTF-8, and a server takes no other text",
                "convert it with iconv");
  return talk_to(address_, kPatience, [&](HttpStream& http) {
    Request request = request_to(address_, "POST", {{"v1", "verbs", verb}}, token_);
    request.has_body = true;
    request.headers.push_back(
        {"Content-Type", streams.upload < 0 ? "application/json" : "application/octet-stream"});
    send(http, request, [&] {
      http.write_piece(arguments.dump() + '\n', kPatience);
      if (streams.upload < 0) return;
      check(lseek(streams.upload, 0, SEEK_SET), "rewind", "the upload");
      upload(http, streams.upload);
    });
    expect_status(http, 200, 20min);
    return replay(http, streams);
  });
}

std::string RemoteServer::attachment_token(HttpStream& http, const Json& request, Deadline deadline) const {
  if (!token_.starts_with(kManagementPrefix)) return token_;
  const Target target{{"v1", "sandboxes", request["sandbox"].string(), "token"}};
  return ask(http, request_to(address_, "POST", target, token_), deadline)["token"].string();
}

JsonLines RemoteServer::upgrade(const Json& request, const std::string& resource, Deadline deadline) const {
  return talk_to(address_, deadline, [&](HttpStream& http) {
    Request upgrade = request_to(address_, "GET", about_sandbox(request, resource),
                                 attachment_token(http, request, deadline));
    upgrade.headers.insert(upgrade.headers.end(), {{"Connection", "Upgrade"}, {"Upgrade", "space"}});
    send(http, upgrade);
    expect_status(http, 101, deadline);
    auto [socket, received] = http.release();
    return JsonLines(std::move(socket), std::move(received));
  });
}

// The agent says nothing unasked, so nothing of it can have been read with the line.
Passage::Dialled RemoteServer::dial(const Json& request, Deadline deadline) {
  JsonLines lines = upgrade(request, "agent", deadline);
  Json answer = lines.receive(deadline);
  return {std::move(answer), lines.release()};
}

JsonLines RemoteServer::watch(const Json& request) { return upgrade(request, "standing", kWatchPatience); }

Json RemoteServer::advice(const Json& request) {
  return talk_to(address_, kPatience, [&](HttpStream& http) {
    const std::string token = attachment_token(http, request, kPatience);
    return ask(http, request_to(address_, "GET", about_sandbox(request, "advice"), token), kPatience);
  });
}

}  // namespace space

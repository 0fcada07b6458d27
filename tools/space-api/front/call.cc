#include "front/call.h"

#include "api_wire/failure.h"
#include "common/text.h"

namespace space::api {
namespace {

// Only a caller whom the root side knows may make us keep more, and only a few times at once.
constexpr std::size_t kSmallBody = 64 * kKiB;
constexpr std::size_t kLargestJson = 4 * kMiB;
constexpr auto kTimeForJson = 30s;

Error too_large() { return {Exit::usage, "the body", cat("is larger than ", format_size(kLargestJson))}; }

bool is_blank(std::string_view text) { return trim(without_bom(text)).empty(); }

Json parse_object(const std::string& text) {
  Json json = is_blank(text) ? Json::object() : Json::parse(text, "the body");
  if (!json.is_object()) json.reject("expected an object");
  return json;
}

}  // namespace

void notice_hang_up(const Call& call, PollSet& set) {
  set.add(call.http().fd(), POLLRDHUP, [] { throw HttpCut("the caller has gone"); });
}

std::string bearer_token(std::string_view authorization) {
  constexpr std::string_view kScheme = "bearer ";
  return same_text(authorization.substr(0, kScheme.size()), kScheme)
             ? std::string(trim(authorization.substr(kScheme.size())))
             : "";
}

Call::Call(Server& server, const Visitor& visitor, HttpStream& http, Http1Head head)
    : server_(server),
      visitor_(visitor),
      http_(http),
      head_(std::move(head)),
      awaits_invitation_(has_header_item(head_.headers, "expect", "100-continue")) {}

std::optional<std::string> Call::domain_of_ports() const {
  if (server_.domain.empty() || visitor_.is_local) return std::nullopt;
  const std::string host = header("host");
  const std::size_t colon = host.ends_with(']') ? std::string::npos : host.rfind(':');
  return server_.domain + host.substr(std::min(colon, host.size()));
}

Credentials Call::credentials() const {
  if (token_) return {*token_};
  const std::string authorization = header("authorization");
  if (authorization.empty()) return visitor_.is_local ? Credentials{.socket = http_.fd()} : throw no_token();
  std::string token = bearer_token(authorization);
  if (token.empty())
    throw unauthorized("is not a bearer token", "send the header Authorization: Bearer TOKEN");
  return {std::move(token)};
}

Json Call::ask(std::string_view operation, Json request) const {
  return server_.root.ask(operation, std::move(request), credentials());
}

void Call::bind(std::vector<std::string> operands, std::multimap<std::string, std::string> query) {
  operands_ = std::move(operands);
  query_ = std::move(query);
}

std::vector<std::string> Call::all(const std::string& key) const {
  std::vector<std::string> values;
  for (auto [each, end] = query_.equal_range(key); each != end; ++each) values.push_back(each->second);
  return values;
}

std::optional<std::string> Call::query(const std::string& key) const {
  const std::vector<std::string> values = all(key);
  if (values.size() > 1) throw Error(Exit::usage, key, "is given more than once");
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::string Call::required(const std::string& key) const {
  std::string value = query(key).value_or("");
  if (value.empty())
    throw Error(Exit::usage, key, "is required", cat("add ?", key, "= and a value to the URL"));
  return value;
}

bool Call::flag(const std::string& key) const {
  const std::string value = lower_case(query(key).value_or("false"));
  if (value != "true" && value != "false") throw Error(Exit::usage, key, "expected true or false");
  return value == "true";
}

std::uint64_t Call::number(const std::string& key, std::uint64_t fallback, std::uint64_t least,
                           std::uint64_t most) const {
  const auto value = query(key);
  return value ? parse_count(*value, key, least, most) : fallback;
}

void Call::invite_body() {
  if (!std::exchange(awaits_invitation_, false) || has_begun()) return;
  http_.write_head({.status = 100}, Framing::as_is, {});
  http_.flush(kLongestStall);
}

std::string_view Call::read_piece() {
  invite_body();
  return std::exchange(has_unread_, false) ? std::string_view(unread_) : http_.read_piece(kLongestStall);
}

void Call::keep_of_body(std::size_t size) {
  if (size > kLargestJson) throw StatusError(413, too_large());
  if (size <= kSmallBody || large_body_) return;
  ask("check");
  large_body_ = server_.large_bodies.take(visitor_.peer);
  if (!large_body_) throw too_busy("the server", "has too many large requests");
}

std::string Call::read_json_text(bool only_first_line) {
  if (!only_first_line && head_.content_length > kLargestJson) throw StatusError(413, too_large());
  invite_body();
  const Deadline deadline = kTimeForJson;
  for (std::string text;;) {
    const std::string_view piece = http_.read_piece(deadline);
    const std::size_t end = only_first_line ? piece.find('\n') : std::string::npos;
    text += piece.substr(0, end);
    keep_of_body(text.size());
    if (end != std::string::npos) unread_ = piece.substr(end + 1);
    has_unread_ = !unread_.empty();
    if (piece.empty() || end != std::string::npos) return text;
  }
}

Json Call::json() { return parse_object(read_json_text(false)); }

Json Call::whole_json() {
  const std::string text = read_json_text(false);
  if (is_blank(text)) throw Error(Exit::usage, "the body", "is empty", "send {} if you mean that");
  return parse_object(text);
}

Json Call::json(const std::vector<std::string>& keys) {
  Json body = json();
  body.refuse_unknown_keys(keys);
  return body;
}

Json Call::leading_json() {
  return parse_object(read_json_text(lower_case(header("content-type")).starts_with(kBytes)));
}

void Call::begin(Response response) {
  status_ = response.status;
  ++server_.answers.at(std::min(status_ / 100, 5));
  response.headers.insert(response.headers.end(), headers_.begin(), headers_.end());
  const bool has_body = status_allows_body(status_) && head_.method != "HEAD";
  const bool is_chunked = has_body && !response.content_length && !head_.is_version_1_0;
  keeps_alive_ =
      head_.keeps_alive && !head_.is_version_1_0 && status_ != 101 && status_ != 401 && http_.has_read_body();
  http_.write_head(response, is_chunked ? Framing::chunked : Framing::as_is, keeps_alive_ ? "" : "close");
}

void Call::begin(std::string_view type) {
  is_lines_ = type == kJsonLines;
  begin({.status = 200,
         .headers = {{"Content-Type", std::string(type)},
                     {"X-Content-Type-Options", "nosniff"},
                     {"Cache-Control", "no-store"}}});
}

void Call::write(std::string_view bytes) {
  http_.write_piece(head_.method == "HEAD" ? "" : bytes, kLongestStall);
}

void Call::write_line(const Json& line) {
  if (!has_begun()) begin(kJsonLines);
  write(line.dump() + '\n');
}

void Call::reply(std::uint16_t status, std::string_view type, std::string_view body) {
  begin({.status = status,
         .headers = {{"Content-Type", std::string(type)}, {"Cache-Control", "no-store"}},
         .content_length = body.size()});
  write(body);
}

void Call::reply(std::uint16_t status, const Json& body) {
  reply(status, "application/json", body.dump() + '\n');
}

std::pair<Fd, std::string> Call::release() {
  http_.flush(kLongestStall);
  has_ended_ = true;
  return http_.release();
}

void Call::finish() {
  if (!has_begun()) begin(Response{.status = 204});
  if (!std::exchange(has_ended_, true)) http_.end_body(kLongestStall);
}

void Call::fail(const std::exception& error) {
  if (!has_begun()) {
    const std::uint16_t status = http_status(error);
    if (status == 401) add_header("WWW-Authenticate", "Bearer");
    if (status == 429) add_header("Retry-After", "1");
    reply(status, failure_json(error));
  } else if (is_lines_) {
    write_line(failure_json(error));
  } else {
    keeps_alive_ = false;  // and without the last chunk, so that the answer cannot pass for whole
    return;
  }
  finish();
}

}  // namespace space::api

// One HTTP request, and its answer.
#pragma once

#include "front/server.h"
#include "http1/http_stream.h"
#include "http1/target.h"
#include "os/poll_set.h"

namespace space::api {

class Call {
 public:
  // For which a client may neither send the next piece of a body nor take the next of an answer.
  static constexpr auto kLongestStall = 10min;

  Call(Server& server, const Visitor& visitor, HttpStream& http, Http1Head head);

  Server& server() const { return server_; }
  const Visitor& visitor() const { return visitor_; }
  HttpStream& http() const { return http_; }
  const Http1Head& head() const { return head_; }
  std::string header(std::string_view name) const { return header_value(head_.headers, name); }

  // The server's domain, with the port that this client has come to.
  std::optional<std::string> domain_of_ports() const;

  // In place of what the header Authorization has.
  void use_token(std::string token) { token_ = std::move(token); }
  Credentials credentials() const;
  Json ask(std::string_view operation, Json request = Json::object()) const;

  // A route's own parts of the path, and the query.
  void bind(std::vector<std::string> operands, std::multimap<std::string, std::string> query);
  const std::string& operand(std::size_t index) const { return operands_.at(index); }
  std::vector<std::string> all(const std::string& key) const;
  // These throw Exit::usage.
  std::optional<std::string> query(const std::string& key) const;
  std::string required(const std::string& key) const;
  bool flag(const std::string& key) const;
  std::uint64_t number(const std::string& key, std::uint64_t fallback, std::uint64_t least,
                       std::uint64_t most) const;

  // The body, as an object with no other keys than these. An empty one is {}.
  Json json(const std::vector<std::string>& keys);
  Json json();
  // For a body that replaces something, where an empty one is more likely a mishap.
  Json whole_json();
  // Only its first line, if its type is application/octet-stream. read_piece() then gives the rest.
  Json leading_json();
  // Lasts until the next call. Empty at the end.
  std::string_view read_piece();
  // For one who keeps so many bytes of the body. Past a few, that needs a known caller and a place in a
  // quota.
  void keep_of_body(std::size_t size);
  // Tells a client that waits for it to send its body. Reading does that too.
  void invite_body();

  void add_header(std::string name, std::string value) {
    headers_.push_back({std::move(name), std::move(value)});
  }
  void reply(std::uint16_t status, const Json& body);
  void reply(std::uint16_t status, std::string_view type, std::string_view body);
  // An answer in pieces. It is ended when the route returns.
  void begin(std::string_view type);
  void begin(Response response);
  bool has_begun() const { return status_ != 0; }
  void write(std::string_view bytes);
  void write_line(const Json& line);  // begins the answer too
  // After a 101: the socket, and what has been read from it beyond the request.
  std::pair<Fd, std::string> release();

  void finish();
  // Tells the client as well as that can still be done.
  void fail(const std::exception& error);
  bool keeps_alive() const { return keeps_alive_; }

 private:
  std::string read_json_text(bool only_first_line);

  Server& server_;
  const Visitor& visitor_;
  HttpStream& http_;
  Http1Head head_;
  std::optional<std::string> token_;
  std::vector<std::string> operands_;
  std::multimap<std::string, std::string> query_;
  bool awaits_invitation_;
  std::shared_ptr<void> large_body_;  // its place in the quota
  std::string unread_;
  bool has_unread_ = false;

  Headers headers_;
  std::uint16_t status_ = 0;
  bool is_lines_ = false;
  bool has_ended_ = false;
  bool keeps_alive_ = false;
};

constexpr std::string_view kJsonLines = "application/x-ndjson";
constexpr std::string_view kBytes = "application/octet-stream";

// Makes the set throw HttpCut once the client has gone.
void notice_hang_up(const Call& call, PollSet& set);

// The token in the value of an Authorization header; empty if it has another scheme.
std::string bearer_token(std::string_view authorization);

}  // namespace space::api

#include "front/e2b/envd.h"

#include <utility>

#include "common/base64.h"
#include "common/text.h"
#include "front/e2b/entry.h"
#include "front/e2b/errors.h"
#include "front/e2b/routes.h"
#include "front/guest.h"

namespace space::api::e2b {
namespace {

bool is_running(Call& call, const std::string& sandbox) {
  return call.ask("probe", Json::object({{"sandbox", sandbox}}))["running"].boolean();
}

// The signature is the SHA-256 of PATH:OPERATION:USER:TOKEN[:EXPIRY]. Returns the sandbox that it is for.
std::string accept_signature(Call& call, const std::string& sandbox) {
  const auto refuse = [](std::string_view why) { return StatusError(401, Error(Exit::denied, {}, why)); };
  const std::string signature = call.required("signature");
  const auto digest = base64_decode(signature.starts_with("v1_") ? signature.substr(3) + '=' : "");
  const std::string user = call.query("username").value_or("");
  const auto expiry = call.query("signature_expiration");
  if (!digest || user.find(':') != std::string::npos) throw refuse("invalid signature");
  const std::string signed_for =
      cat(call.query("path").value_or(""), call.head().method == "GET" ? ":read:" : ":write:", user, ':');
  Json request = Json::object({{"before", escape_bytes(signed_for)},
                               {"after", expiry ? ':' + *expiry : ""},
                               {"digest", to_hex(*digest)}});
  const Json found =
      call.server().root.ask("find_pass", sandbox.empty() ? request : request.set("sandbox", sandbox), {});
  if (expiry && std::cmp_less(parse_number(*expiry).value_or(0), unix_time()))
    throw refuse("signature is already expired");
  call.use_token(found["pass"].string());
  return found["id"].string();
}

const Methods& all_methods() {
  static const Methods methods = [] {
    Methods all = process_methods();
    Methods files = filesystem_methods();
    all.unary.merge(files.unary);
    all.streams.merge(files.streams);
    return all;
  }();
  return methods;
}

void carry_out(Call& call, const std::string& sandbox, const std::string& path, MessageWriter& stream) {
  const Methods& methods = all_methods();
  if (path != "/files" && path != "/envs" && !methods.unary.contains(path) && !methods.streams.contains(path))
    throw not_supported(path);
  if (call.header("content-type").find("proto") != std::string::npos)
    throw not_supported("binary Protocol Buffers", "send JSON");
  const ServedClient client = client_of(call, sandbox, Wakes::yes);
  if (path == "/files") return transfer_files(call, client);
  if (path == "/envs") return call.reply(200, Json(client.record().command.env));
  if (call.head().method != "POST") throw StatusError(405, Error(Exit::usage, path, "takes only POST"));
  if (methods.unary.contains(path))
    return call.reply(200, methods.unary.at(path)({call, client}, call.json()));

  MessageReader reader([&] { return call.read_piece(); }, [&](std::size_t size) { call.keep_of_body(size); });
  const std::optional<Json> request = reader.next();
  if (!request) throw Error(Exit::usage, "the body", "has no message");
  // Unless the body has been read to its end, the connection cannot be used again.
  if (!path.ends_with("/StreamInput") && reader.next())
    throw Error(Exit::usage, "the body", "has more than one message");
  methods.streams.at(path)({call, client}, *request, reader, stream);
  stream.end();
}

// The access token is all that a request has, and no browser adds that by itself.
void allow_other_origins(Call& call) {
  call.add_header("Access-Control-Allow-Origin", "*");
  if (call.head().method != "OPTIONS") return;
  call.add_header("Access-Control-Allow-Methods", "GET, POST, PUT");
  call.add_header("Access-Control-Allow-Headers", "*, Authorization");
}

}  // namespace

Account Rpc::account() const {
  constexpr std::string_view kScheme = "Basic ";
  const std::string header = call.header("authorization");
  const auto pair = base64_decode(
      same_text(header.substr(0, kScheme.size()), kScheme) ? header.substr(kScheme.size()) : "");
  if (!pair) throw Error(Exit::usage, "Authorization", "is not Base64");
  return Account::find(client, pair->substr(0, pair->find(':')));
}

void serve_envd(Call& call, const std::string& named_sandbox) {
  allow_other_origins(call);
  if (call.head().method == "OPTIONS") return;
  const std::string path = call.head().target.substr(0, call.head().target.find('?'));
  call.bind({}, Target::parse(call.head().target).query);
  call.use_token(call.header("x-access-token"));
  const bool is_signed = path == "/files" && (call.query("signature") || named_sandbox.empty());
  const std::string sandbox = is_signed ? accept_signature(call, named_sandbox) : named_sandbox;
  if (path == "/health") return is_running(call, sandbox) ? void() : throw not_running();

  MessageWriter stream(call);
  try {
    carry_out(call, sandbox, path, stream);
  } catch (const HttpCut&) {
    throw;
  } catch (const Error& error) {
    if (error.code() != Exit::usage && error.code() != Exit::denied && !is_running(call, sandbox)) {
      if (!call.has_begun() || path == "/files") throw not_running();
      // E2B resets an HTTP/2 stream here. Not every SDK takes the end of an HTTP/1.1 connection for the same.
      const Error ended(Exit::not_found, not_running().what(),
                        "the sandbox was killed or reached its end of life, or was paused");
      return stream.end(rpc_failure(StatusError(502, ended)));
    }
    if (all_methods().streams.contains(path)) return stream.end(rpc_failure(error));
    if (call.has_begun()) throw;
    refuse(call, error);
  }
}

}  // namespace space::api::e2b

#include "front/http/exchange.h"

#include <algorithm>

#include "common/text.h"
#include "front/credentials/placement.h"
#include "front/http/origin_links.h"
#include "front/http/request_checks.h"
#include "front/http/stripped_headers.h"
#include "front/stated_limits.h"

namespace space::front {
namespace {

std::string path_of(std::string_view target) { return origin_form(target.substr(0, target.find('?'))); }

std::string explanation(const Refusal& why) {
  if (why.rule.empty()) return cat("space-gateway: failed: ", why.reason, '\n');
  return cat("space-gateway: refused (", why.rule, "): ", why.reason, '\n');
}

}  // namespace

Exchange::Exchange(Services& services, Task& task, GuestConnection& guest, Protocol protocol, Request request,
                   std::optional<Refusal> malformed)
    : services_(services),
      task_(task),
      guest_(guest),
      ticket_(services.requests.take()),
      record_{.endpoint = guest.endpoint, .method = request.method, .path = path_of(request.target)} {
  if (guest.refusal) guest.refusal->record.reset();
  if (!ticket_) malformed = Refusal{503, "limit", cat("over ", kMaxRequests, " requests are in flight")};
  auto checked = malformed ? std::move(*malformed) : check_request(request, guest.endpoint);
  if (auto* refusal = std::get_if<Refusal>(&checked)) {
    refuse(std::move(*refusal));
    return;
  }
  record_.endpoint = std::get<Endpoint>(std::move(checked));
  admission_.emplace(services.monitor, task, record_.endpoint, guest.last_grant);
  trip_->endpoint = record_.endpoint;
  trip_->request = std::move(request);
  trip_->cleartext_http2 = protocol == Protocol::http2 && guest.endpoint.traffic == Traffic::http;
  trip_->guest = &task;
  tidy_headers();
}

Exchange::~Exchange() {
  if (!download_.ended && record_.reason.empty()) record_.reason = "closed before the response ended";
  release_origin();
  services_.monitor.audit(std::move(record_));
}

void Exchange::tidy_headers() {
  Headers& headers = trip_->request.headers;
  const bool takes_trailers = has_header_item(headers, "te", "trailers");  // gRPC servers insist on it
  strip_hop_headers(headers);
  strip_routing_headers(headers);
  if (takes_trailers) headers.push_back({"te", "trailers"});
}

bool Exchange::has_body(const Response& response) const {
  return record_.method != "HEAD" && status_allows_body(response.status);
}

bool Exchange::advance() {
  if (shed_backlog()) return true;
  if (!trip_) {
    const bool had_upload = !upload_.bytes.empty();
    upload_.bytes.clear();
    return had_upload;
  }
  std::shared_ptr<const Grant> grant = admission_->current();
  if (!grant) return false;
  if (grant != grant_) {
    keys_.reset();
    guest_.last_grant = grant_ = std::move(grant);
    record_.allowed = true;
    record_.rule = grant_->verdict.rule;
  }
  if (!grant_->allowed()) {
    refuse({403, grant_->verdict.rule, grant_->verdict.reason});
    return true;
  }
  if (!keys_are_still_offered()) {
    refuse({403, "credential", "the credential rule has expired, or was changed or withdrawn"});
    return true;
  }
  if (!dispatched_) return dispatch();
  // One at a time: any of them may end the trip.
  return move_upload() || move_heads() || move_download();
}

// A stream that HTTP/2's flow control has stalled shows no backlog in any channel.
bool Exchange::shed_backlog() {
  if (!buffers_over_budget()) return false;
  if (download_.bytes.size() < kWindowBytes && (!trip_ || trip_->upload.bytes.size() < kWindowBytes))
    return false;
  const Refusal why{503, "limit", std::string(kOverBudget)};
  const bool has_begun = record_.status != 0;
  refuse(why);
  if (!has_begun) return true;
  download_ = {};
  cut_ = true;
  record_.reason = why.reason;
  return true;
}

bool Exchange::keys_are_still_offered() const {
  const auto& offers = grant_->verdict.credentials;
  return std::ranges::all_of(rules_used_, [&](std::uint32_t key) {
    return std::ranges::find(offers, key, &gateway::CredentialOffer::key) != offers.end();
  });
}

bool Exchange::dispatch() {
  if (!keys_) request_keys();
  if (!trip_) return true;
  if (!std::ranges::all_of(*keys_, &KeyRequest::settled)) return false;
  if (!apply_keys()) return true;
  keys_.reset();
  if (services_.keyring.patterns_for(record_.endpoint.name)) ask_for_readable_response(trip_->request);
  dispatched_ = true;
  move_upload();
  services_.origins.submit(trip_);
  return true;
}

void Exchange::request_keys() {
  keys_.emplace();
  const Endpoint& endpoint = record_.endpoint;
  if (endpoint.traffic != Traffic::tls || grant_->verdict.credentials.empty()) return;
  services_.keyring.expect_keys(endpoint.name);
  const CredentialMatch match = match_credentials(
      grant_->credential_rules, {endpoint.name, endpoint.port, record_.method, record_.path});
  if (!match.refusal.empty()) return refuse({403, "credential", match.refusal});
  const auto& offers = grant_->verdict.credentials;
  std::vector<const CredentialRule*> given;
  for (const std::size_t index : match.rules) {
    if (!wants_credential(offers[index], trip_->request)) continue;
    keys_->emplace_back(services_.keyring, task_, offers[index], endpoint);
    given.push_back(&offers[index].rule);
  }
  record_.withheld = find_withheld(offers, given, trip_->request);
}

bool Exchange::apply_keys() {
  std::string names;
  for (const KeyRequest& key : *keys_) {
    const std::string& name = key.offer().rule.secret;
    const std::string form = key.failure() ? "" : wire_form(key.offer().rule, key.value().reveal());
    if (key.failure() || !apply_credential(key.offer(), form, trip_->request)) {
      refuse(key.failure().value_or(origin_failure(cat("secret ", name, " holds a control character"))));
      return false;
    }
    if (form != key.value().reveal()) services_.keyring.remember(record_.endpoint.name, form);
    names += cat(names.empty() ? "" : ",", name);
    rules_used_.push_back(key.offer().key);
  }
  record_.credential = std::move(names);
  return true;
}

bool Exchange::move_upload() {
  strip_hop_headers(upload_.trailers);
  strip_routing_headers(upload_.trailers);
  const std::size_t size = upload_.bytes.size();
  if (!move_body(upload_, trip_->upload)) return false;
  record_.bytes_sent += size;
  trip_->wake_origin();
  return true;
}

bool Exchange::move_heads() {
  if (trip_->heads.empty() || !heads_.empty()) return false;
  Response head = std::move(trip_->heads.front());
  trip_->heads.erase(trip_->heads.begin());
  strip_hop_headers(head.headers);
  // Also for a request without a key: the origin may repeat one that it was sent before.
  if (auto patterns = services_.keyring.patterns_for(record_.endpoint.name)) {
    if (auto refusal = filter_.emplace(std::move(patterns), compression_for(trip_->request))
                           .filter_head(head, has_body(head))) {
      refuse(std::move(*refusal));
      return true;
    }
  }
  if (!head.is_interim()) record_.status = head.status;
  heads_.push_back(std::move(head));
  return true;
}

bool Exchange::move_download() {
  if (!trip_->heads.empty()) return false;
  Body& from = trip_->download;
  strip_hop_headers(from.trailers);
  const std::size_t before = download_.bytes.size();
  const bool moved =
      record_.status != 0 && (filter_ ? filter_->filter_body(from, download_) : move_body(from, download_));
  record_.bytes_received += download_.bytes.size() - before;

  if (download_.ended) {
    release_origin();
  } else if (filter_ && filter_->found_unmaskable_key()) {
    refuse({502, "redaction", "the origin echoed a key inside a compressed body"});
  } else if (filter_ && filter_->is_corrupt()) {
    refuse(origin_failure("the origin's compressed body is corrupt"));
  } else if (moved) {
    trip_->wake_origin();
  } else if (trip_->failure && from.bytes.empty()) {
    refuse(*trip_->failure);
  } else {
    return false;
  }
  return true;
}

void Exchange::refuse(Refusal why) {
  if (!trip_) return;
  release_origin();
  if (record_.status != 0 || (grant_ && !grant_->allowed() && !grant_->verdict.explains)) {
    cut_ = true;
  } else {
    const std::string text = explanation(why);
    record_.status = why.status;
    heads_.push_back({.status = why.status,
                      .headers = {{"Content-Type", "text/plain; charset=utf-8"},
                                  {"X-Space-Gateway", why.rule.empty() ? "failed" : "refused"}},
                      .content_length = text.size()});
    if (has_body(heads_.back())) download_.bytes.append(text);
    download_.ended = true;
  }
  record_.reason = std::move(why.reason);
  if (why.rule.empty()) return;
  record_.allowed = false;
  record_.rule = std::move(why.rule);
}

void Exchange::release_origin() {
  if (!trip_) return;
  trip_->guest = nullptr;
  trip_->wake_origin();
  trip_.reset();
}

}  // namespace space::front

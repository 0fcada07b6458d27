#include "aws/signing.h"

#include "common/error.h"
#include "common/json.h"
#include "common/sha256.h"
#include "common/text.h"
#include "common/units.h"

namespace space::aws {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";

struct Target {
  std::string host;  // with the port, unless that is the scheme's
  std::string path;
  std::string query;
};

// By the parser that will send it.
Target parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  if (!url || curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_GUESS_SCHEME) != CURLUE_OK) {
    throw Error(Exit::usage, text.substr(0, text.find('?')), "not a URL", "check AWS_ENDPOINT_URL");
  }
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner(value, curl_free);
    return std::string(value != nullptr ? value : "");
  };
  const std::string port = part(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return {cat(part(CURLUPART_HOST), port.empty() ? "" : ":", port), part(CURLUPART_PATH),
          part(CURLUPART_QUERY)};
}

// Every service but S3 encodes the path a second time.
std::string canonical_path(const std::string& path, const std::string& service) {
  if (service == "s3") return path;
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path, '/')) segments.push_back(url_encode(segment));
  return join(segments, "/");
}

StringMap canonical_headers(const std::vector<std::string>& headers) {
  StringMap canonical;
  for (const std::string_view header : headers) {
    const std::size_t colon = header.find(':');
    std::vector<std::string> words;
    for (const std::string_view word : split(trim(header.substr(colon + 1)), ' ')) {
      if (!word.empty()) words.emplace_back(word);
    }
    canonical[lower_case(header.substr(0, colon))] = join(words, " ");
  }
  return canonical;
}

std::string signature(const Secret& secret, std::string_view scope, std::string_view text) {
  Secret key("AWS4");
  key.append(secret.reveal());
  for (const std::string_view part : split(scope, '/')) key = Secret(hmac_sha256(key.reveal(), part));
  return to_hex(hmac_sha256(key.reveal(), text));
}

}  // namespace

std::vector<std::string> sign(const Request& request, const Scope& scope, const Credentials& credentials) {
  const Target target = parse_url(request.url);
  std::string time = format_time(scope.time);
  std::erase_if(time, [](char c) { return c == '-' || c == ':'; });

  std::vector<std::string> headers = request.headers;
  headers.push_back("Host: " + target.host);
  headers.push_back("X-Amz-Date: " + time);
  if (!credentials.session_token.empty()) {
    headers.push_back(cat("X-Amz-Security-Token: ", credentials.session_token.reveal()));
  }
  std::string lines;
  std::vector<std::string> names;
  for (const auto& [name, value] : canonical_headers(headers)) {
    lines += cat(name, ':', value, '\n');
    names.push_back(name);
  }
  const std::string canonical = join({request.method, canonical_path(target.path, scope.service),
                                      target.query, lines, join(names, ";"), request.body_sha256},
                                     "\n");
  const std::string within = cat(time.substr(0, 8), '/', scope.region, '/', scope.service, "/aws4_request");
  const std::string text = cat(kAlgorithm, '\n', time, '\n', within, '\n', sha256(canonical));
  headers.push_back(cat("Authorization: ", kAlgorithm, " Credential=", credentials.access_key_id, '/', within,
                        ", SignedHeaders=", join(names, ";"),
                        ", Signature=", signature(credentials.secret_access_key, within, text)));
  return headers;
}

HeaderList header_list(const std::vector<std::string>& headers) {
  HeaderList list(nullptr, curl_slist_free_all);
  for (const std::string& header : headers) {
    if (header.find_first_of("\r\n") != std::string::npos) {
      throw Error(Exit::usage, cat("the header ", header.substr(0, header.find(':'))), "has a line break",
                  "check the AWS credentials and region");
    }
    curl_slist* head = curl_slist_append(list.get(), header.c_str());
    if (head == nullptr) throw std::bad_alloc();
    if (!list) list.reset(head);
  }
  return list;
}

}  // namespace space::aws

// Signature Version 4. libcurl can sign too, but what it signs depends on its version: 7.81 leaves out the
// x-amz-* headers and the host's port, and later ones differ over the path, the query and the headers' order.
#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>
#include <vector>

#include "aws/account.h"

namespace space::aws {

struct Request {
  std::string method;
  std::string url;                   // encoded, with its query sorted and an '=' in each pair
  std::vector<std::string> headers;  // "Name: value", each name once
  std::string body_sha256;
};

struct Scope {
  std::string region;
  std::string service;
  std::int64_t time;  // S3 refuses a request that is more than 15 minutes off its own clock
};

// All the headers to send: the request's own, the host, the date, the session token and the authorization.
std::vector<std::string> sign(const Request& request, const Scope& scope, const Credentials& credentials);

// For CURLOPT_HTTPHEADER. It must outlive the transfer.
using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;
HeaderList header_list(const std::vector<std::string>& headers);

}  // namespace space::aws

#include "aws/signing.h"

#include "common/error.h"
#include "common/text.h"

namespace space::aws {

curl_slist* sign_requests(CURL* handle, const Credentials& credentials, const std::string& region,
                          const std::string& service, curl_slist* headers) {
  if (curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, cat("aws:amz:", region, ':', service).c_str()) !=
      CURLE_OK) {
    throw Error(Exit::unsupported, "libcurl", "cannot sign requests for AWS", "version 7.75 and later can");
  }
  curl_easy_setopt(handle, CURLOPT_USERNAME, credentials.access_key_id.c_str());
  curl_easy_setopt(handle, CURLOPT_PASSWORD, std::string(credentials.secret_access_key.reveal()).c_str());
  if (credentials.session_token.empty()) return headers;
  return curl_slist_append(headers,
                           cat("X-Amz-Security-Token: ", credentials.session_token.reveal()).c_str());
}

}  // namespace space::aws

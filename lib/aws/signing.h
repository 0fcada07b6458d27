#pragma once

#include <curl/curl.h>

#include <string>

#include "aws/account.h"

namespace space::aws {

// Has libcurl sign the handle's requests with Signature Version 4. Returns `headers` with the session token's
// added, if there is one; the caller sets that list as CURLOPT_HTTPHEADER, and frees it.
[[nodiscard]] curl_slist* sign_requests(CURL* handle, const Credentials& credentials,
                                        const std::string& region, const std::string& service,
                                        curl_slist* headers);

}  // namespace space::aws

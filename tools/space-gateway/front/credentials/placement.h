// Puts a key where its rule wants it in a request: in headers, one query parameter or one place in the path.
#pragma once

#include "gateway_wire/messages.h"
#include "http1/http_message.h"

namespace space::front {

// For a rule that matches the request's method and path: whether the request gets its key. It does not if
// the placeholder is not in the rule's place, or if it asks the origin for a method that the rule does not
// list.
bool wants_credential(const gateway::CredentialOffer& offer, const Request& request);

// The value as it goes into the request: percent-encoded where a URL needs that.
std::string wire_form(const CredentialRule& rule, std::string_view value);

// False, with nothing changed, if that form has bytes that a request cannot carry.
bool apply_credential(const gateway::CredentialOffer& offer, std::string_view value, Request& request);

// Whether the request seems to want a key of `offers` that is not among `given`, and why it does not get it.
gateway::Withheld find_withheld(const std::vector<gateway::CredentialOffer>& offers,
                                const std::vector<const CredentialRule*>& given, const Request& request);

}  // namespace space::front

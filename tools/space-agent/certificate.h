// The forms that trust stores want a certificate in. The image may have no openssl or keytool to make them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace space::agent {

// The DER of each certificate in `pem`.
std::vector<std::string> certificates_in(std::string_view pem);

// What `openssl x509 -subject_hash` prints: the name of a certificate's link in a hashed directory.
std::string subject_hash(std::string_view der);

// A JKS store that trusts the certificates, with Java's customary password, "changeit".
std::string java_trust_store(const std::vector<std::string>& certificates);

}  // namespace space::agent

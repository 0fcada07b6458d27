// Makes the guest's programs trust the gateway's CA, without running any of the image's own.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "common/json.h"

namespace space::agent {

// Where distributions keep their roots. In a guest the first is made if none exists. Several are often links
// to one file.
inline constexpr std::array kBundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                     "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
const char* system_bundle();

// Makes the directories, and reads the system's roots.
void prepare_trust();

// Puts `pem` in place of the CA that was installed before, on this boot or an earlier one.
void trust_ca(const std::string& pem);

// For a guest that is a pod: its containers need only gateway_ca(), so all else waits for refresh_trust().
void put_trust_off();

// Renews Java's store if the system's bundle has changed. For the agent itself, before it starts a program.
void refresh_trust();

// The environment for a program of the guest that would have had `theirs`.
StringMap trusting_environment(StringMap theirs, const std::string& workdir);

// For a process other than the agent. Early in a boot it is the CA of the boot before. Empty if there is
// none.
std::string gateway_ca();

std::string bundle_with(std::string_view old_bundle, std::string_view old_pem, std::string_view new_pem);

}  // namespace space::agent

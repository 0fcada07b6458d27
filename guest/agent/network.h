#pragma once

#include <cstdint>
#include <string>

#include "common/fd.h"

namespace space::agent {

// Loopback, the link to the gateway, and resolv.conf.
void configure_network();

// Listens on the channel that the kernel's command line names. No process of the guest can reach the socket.
Fd listen_for_host();
// An empty Fd if nothing was waiting, or if the peer was not the host.
Fd accept_host(const Fd& listener);

// A connection to whatever listens on `port` in the guest.
Fd connect_to_port(std::uint16_t port);

// The address of the pod that this guest is, so that its programs can bind to it and reach themselves by it.
void take_outside_address(const std::string& address);
// As from another machine: it never reaches a port that is bound to loopback.
Fd connect_from_outside(std::uint16_t port);

}  // namespace space::agent

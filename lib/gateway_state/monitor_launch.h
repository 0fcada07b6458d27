// How the gateway's monitor is started.
//
// The launcher runs `space-monitor ID FAMILY` as root, in the host's network namespace and the sandbox's
// cgroup, with SPACE_ROOT and the descriptors below. It has the family's CA made if there is none, and
// reads its files. It ends when the front does, or on SIGTERM.
#pragma once

namespace space {

constexpr int kMonitorFrontFd = 3;    // its end of the socket pair
constexpr int kMonitorControlFd = 4;  // listening
constexpr int kMonitorNetnsFd = 5;    // the sandbox's

}  // namespace space

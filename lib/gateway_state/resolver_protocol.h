// Between the monitor and its resolver: one struct to a packet on a SOCK_SEQPACKET pair.
//
// The monitor runs `space-resolver UID` as root with the descriptors below. The resolver becomes UID before
// it reads anything, and ends when the socket closes.
// For an uplink there is a second argument, the path of a resolv.conf to use in place of the host's files.
#pragma once

#include <array>
#include <cstdint>

#include "gateway_wire/messages.h"

namespace space::resolver {

constexpr int kMonitorFd = 3;
// Only held: the uid is this sandbox's alone for as long as its namespace lives.
constexpr int kNetnsFd = 4;
constexpr int kResolvConfFd = 5;

// A monitor outlives an upgrade, and then starts the new resolver. So each version only adds members at the
// end, and the resolver answers in the version in which it was asked.
constexpr std::uint32_t kVersion = 2;

struct Question {
  std::uint32_t version = kVersion;
  std::uint32_t id = 0;
  std::array<char, 256> name{};  // ends with a NUL
  // Since version 2.
  std::uint32_t type = 1;  // A, which stands for addresses of both families; SRV, TXT or MX
};

struct Answer {
  std::uint32_t version = kVersion;
  std::uint32_t id = 0;
  std::uint32_t result = 0;  // a gateway::Lookup
  std::uint32_t ttl_seconds = 0;
  std::uint32_t count = 0;
  std::array<std::uint32_t, 16> addresses{};  // IPv4, in host order
  // Since version 2: the data of the other records, one after another. For type A those are AAAA records.
  std::uint32_t record_count = 0;
  std::array<std::uint16_t, gateway::kMaxRecords> record_sizes{};
  std::array<char, gateway::kMaxRecordBytes> record_bytes{};
};

}  // namespace space::resolver

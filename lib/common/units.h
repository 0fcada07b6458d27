// Sizes, durations and times as users write and read them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace space {

constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = 1024 * kKiB;
constexpr std::uint64_t kGiB = 1024 * kMiB;

// "512M", "2GiB", "1.5g", "4096". Every unit is a power of 1024. `what` names the flag in an error.
std::uint64_t parse_size(std::string_view text, std::string_view what);
// "250ms", "90s", "1h30m", "2d". A bare number is seconds.
std::chrono::milliseconds parse_duration(std::string_view text, std::string_view what);

// A whole number within bounds.
std::uint64_t parse_count(std::string_view text, std::string_view what, std::uint64_t least,
                          std::uint64_t most);

std::string format_size(std::uint64_t bytes);                // "512M", "1.5G"
std::string format_duration(std::chrono::seconds duration);  // in its largest unit: "45s", "3h"
std::string format_time(std::int64_t unix_seconds);          // RFC 3339, UTC

// RFC 3339 with its zone, as milliseconds since 1970, and held to the years up to 9999.
std::optional<std::int64_t> parse_time_ms(std::string text);
constexpr std::int64_t kLatestTime = 253'402'300'799;  // the end of the year 9999
std::int64_t unix_time();
std::int64_t unix_time_ms();

}  // namespace space

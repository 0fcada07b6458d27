#include "common/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ctime>
#include <optional>
#include <span>

#include "common/error.h"
#include "common/text.h"

namespace space {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr double kLargest = 0x1p52;  // exact in a double, and far from overflow in any later sum
constexpr std::array<Unit, 6> kTimeUnits{
    {{"d", 86400e3}, {"h", 3600e3}, {"m", 60e3}, {"s", 1e3}, {"ms", 1}, {"", 1e3}}};
constexpr std::array<Unit, 5> kSizeUnits{
    {{"t", 0x1p40}, {"g", 0x1p30}, {"m", 0x1p20}, {"k", 0x1p10}, {"", 1}}};

// Takes one number and its unit off the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  constexpr std::string_view kDigits = "0123456789.";
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  const std::string_view name = text.substr(0, text.find_first_of(kDigits));
  text.remove_prefix(name.size());

  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  const auto unit = std::ranges::find(units, trim(name), &Unit::name);
  if (error != std::errc() || end != digits.data() + digits.size() || unit == units.end())
    return std::nullopt;
  return value * unit->factor;
}

}  // namespace

std::uint64_t parse_size(std::string_view text, std::string_view what) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  if (rest.ends_with('b')) rest.remove_suffix(1);
  if (rest.ends_with('i')) rest.remove_suffix(1);
  const auto bytes = take_quantity(rest, kSizeUnits);
  if (!bytes || !rest.empty() || *bytes > kLargest) {
    throw Error(Exit::usage, what, cat("'", text, "' is not a size"), "write it like 512M or 2GiB");
  }
  return static_cast<std::uint64_t>(*bytes);
}

std::chrono::milliseconds parse_duration(std::string_view text, std::string_view what) {
  std::string_view rest = trim(text);
  double total = 0;
  do {
    const auto part = take_quantity(rest, kTimeUnits);
    if (!part || total + *part > 1000 * 365 * 86400e3) {
      throw Error(Exit::usage, what, cat("'", text, "' is not a duration"), "write it like 90s or 6h");
    }
    total += *part;
  } while (!rest.empty());
  return std::chrono::milliseconds(std::llround(total));
}

std::uint64_t parse_count(std::string_view text, std::string_view what, std::uint64_t least,
                          std::uint64_t most) {
  const auto count = parse_number(text);
  if (!count || *count < least || *count > most) {
    throw Error(Exit::usage, what, cat("'", text, "' is not a number from ", least, " to ", most));
  }
  return *count;
}

std::string format_size(std::uint64_t bytes) {
  for (const Unit& unit : kSizeUnits) {
    if (unit.name.empty() || static_cast<double>(bytes) < unit.factor) continue;
    const auto tenths = std::llround(static_cast<double>(bytes) / unit.factor * 10);
    const auto letter = static_cast<char>(unit.name[0] - 'a' + 'A');
    if (tenths >= 100 || tenths % 10 == 0) return cat((tenths + 5) / 10, letter);
    return cat(tenths / 10, '.', tenths % 10, letter);
  }
  return cat(bytes, 'B');
}

std::string format_duration(std::chrono::seconds duration) {
  for (const Unit& unit : std::span(kTimeUnits).first(3)) {
    const auto count = duration.count() / static_cast<std::int64_t>(unit.factor / 1e3);
    if (count > 0) return cat(count, unit.name);
  }
  return cat(duration.count(), 's');
}

std::string format_time(std::int64_t unix_seconds) {
  const std::time_t time = unix_seconds;
  std::tm fields{};
  gmtime_r(&time, &fields);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &fields)};
}

std::int64_t unix_time() { return std::time(nullptr); }

std::int64_t unix_time_ms() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

std::optional<std::int64_t> parse_time_ms(std::string text) {
  if (text.size() > 10 && (text[10] == ' ' || text[10] == 't')) text[10] = 'T';
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return std::nullopt;
  std::string fraction;
  if (*rest == '.') {
    fraction.assign(rest + 1, std::strspn(rest + 1, "0123456789"));
    rest += 1 + fraction.size();
  }
  fraction.resize(3, '0');
  rest = strptime(rest, "%z", &fields);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const long offset_seconds = fields.tm_gmtoff;
  const int day = fields.tm_mday;
  const std::time_t seconds = timegm(&fields);
  if (fields.tm_mday != day) return std::nullopt;  // 30 February
  return std::clamp<std::int64_t>(seconds - offset_seconds, 0, kLatestTime) * 1000 + std::stoi(fraction);
}

}  // namespace space

#include "space-host/kernel_version.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "common/text.h"

namespace space {
namespace {

using Series = std::pair<unsigned, unsigned>;

struct StableFix {
  Series series;
  unsigned patch;
};

constexpr std::array<StableFix, 7> kStableFixes = {{{{5, 10}, 272},
                                                    {{5, 15}, 223},
                                                    {{6, 1}, 190},
                                                    {{6, 6}, 159},
                                                    {{6, 12}, 113},
                                                    {{6, 18}, 57},
                                                    {{7, 2}, 11}}};
constexpr Series kMainlineSeries{7, 3};
constexpr unsigned kMainlineCandidate = 7;

// For close_range(2) with CLOSE_RANGE_CLOEXEC.
constexpr Series kOldestSeries{5, 11};

// Consumes `mark` and the number after it, or nothing.
std::optional<unsigned> take_number(std::string_view& text, std::string_view mark) {
  if (!text.starts_with(mark)) return std::nullopt;
  const std::string_view digits = text.substr(mark.size());
  unsigned value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc()) return std::nullopt;
  text = {end, digits.end()};
  return value;
}

std::optional<KernelVersion> parse_release(std::string_view text) {
  const auto major = take_number(text, "");
  const auto minor = take_number(text, ".");
  if (!major || !minor) return std::nullopt;
  KernelVersion version{*major, *minor, take_number(text, ".").value_or(0), take_number(text, "-rc")};
  version.vendor = !text.empty();
  // Vendors move it: "7.3.0-0.rc6.50.fc46", "7.3~rc6-1".
  if (const std::size_t mark = text.find("rc"); !version.candidate && mark != std::string_view::npos) {
    text.remove_prefix(mark);
    version.candidate = take_number(text, "rc");
  }
  return version;
}

enum class Verdict { fixed, older, cannot_tell };

struct Comparison {
  Verdict verdict;
  std::string first_fixed;
};

Comparison compare_with_fixes(const KernelVersion& version) {
  const Series series{version.major, version.minor};
  const std::string mainline =
      cat(kMainlineSeries.first, '.', kMainlineSeries.second, "-rc", kMainlineCandidate);
  if (series > kMainlineSeries || (series == kMainlineSeries && version.patch > 0))
    return {Verdict::fixed, mainline};
  if (series == kMainlineSeries) {
    if (version.candidate)
      return {*version.candidate >= kMainlineCandidate ? Verdict::fixed : Verdict::older, mainline};
    // A vendor's "7.3.0" may be built from any candidate.
    return {version.vendor ? Verdict::cannot_tell : Verdict::fixed, mainline};
  }
  const auto* const fix = std::ranges::lower_bound(kStableFixes, series, {}, &StableFix::series);
  if (fix == kStableFixes.end()) return {Verdict::older, mainline};
  const std::string stable = cat(fix->series.first, '.', fix->series.second, '.', fix->patch);
  // Nothing says whether the flaw is as old as a series before the first that was fixed.
  if (series < kStableFixes.front().series) return {Verdict::cannot_tell, stable};
  const bool fixed = fix->series == series &&
                     (version.patch > fix->patch || (version.patch == fix->patch && !version.candidate));
  return {fixed ? Verdict::fixed : Verdict::older, stable};
}

}  // namespace

std::optional<KernelVersion> parse_kernel_version(std::string_view release, std::string_view build) {
  auto version = parse_release(release);
  constexpr std::string_view kDebian = " Debian ";
  const std::size_t mark = build.find(kDebian);
  if (!version || mark == std::string_view::npos) return version;
  const auto real = parse_release(split(build.substr(mark + kDebian.size()), ' ').front());
  return real && real->major == version->major && real->minor == version->minor ? real : version;
}

Finding judge_kernel_age(std::string_view release, std::string_view build) {
  const auto version = parse_kernel_version(release, build);
  Finding finding{"host-kernel", version ? Health::ok : Health::unknown, cat("Linux ", release)};
  if (version && Series{version->major, version->minor} < kOldestSeries) {
    finding.health = Health::failed;
    finding.remedy = cat("use Linux ", kOldestSeries.first, '.', kOldestSeries.second, " or later");
  }
  return finding;
}

Finding judge_tap_checksum_fix(std::string_view release, std::string_view build) {
  const std::string name = "CVE-2026-99999";
  const std::string ask = "look it up in the security tracker of your kernel's vendor";
  const auto version = parse_kernel_version(release, build);
  if (!version) return {name, Health::unknown, cat("unknown: '", release, "' is not a version"), ask};
  const auto [verdict, first_fixed] = compare_with_fixes(*version);
  if (verdict == Verdict::fixed) return {name, Health::ok, cat("fixed, as of ", first_fixed)};
  if (verdict == Verdict::older && !version->vendor) {
    return {name, Health::warning,
            cat("not fixed in ", release, ": a guest can attack the host through its tap"),
            cat("upgrade to ", first_fixed, " or later before you run untrusted code")};
  }
  return {name, Health::unknown,
          cat("unknown: fixed upstream in ", first_fixed, "; the version cannot tell whether ", release,
              " has that"),
          ask};
}

}  // namespace space

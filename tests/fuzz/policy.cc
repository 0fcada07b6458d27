// A policy's text. The tools store what they format, and the monitor parses that again.
#include "policy/policy.h"

#include "fuzz.h"

namespace space {

void fuzz(std::string_view input) {
  const Policy policy = parse_policy(input, "policy", 1'800'000'000);
  require(never_refused([&] { return parse_policy(format_policy(policy)); }) == policy,
          "the stored policy is the one that was given");

  for (const char* guarded : {"169.254.169.254", "127.0.0.1", "::ffff:127.0.0.1", "224.0.0.1"}) {
    const Flow flow{.address = IpAddress::parse(guarded).value(),
                    .port = 443,
                    .name = "api.example.com",
                    .resolved_names = {"api.example.com"}};
    require(!decide(policy, flow).allowed, "no policy lifts a guardrail");
  }
}

}  // namespace space

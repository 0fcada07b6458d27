#include "template/reference.h"

#include <algorithm>

#include "common/error.h"
#include "common/text.h"

namespace space {
namespace {

constexpr std::string_view kDigestMark = "sha256:";

// As registries have it.
bool is_tag(std::string_view tag) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  return !tag.empty() && tag.size() <= 128 && tag[0] != '.' && tag[0] != '-' &&
         std::ranges::all_of(tag, allowed);
}

}  // namespace

std::string full_tag(std::string_view reference) {
  const std::size_t colon = reference.find(':');
  const std::string_view name = reference.substr(0, colon);
  const std::string_view tag = colon == std::string_view::npos ? "latest" : reference.substr(colon + 1);
  if (reference.find('/') != std::string_view::npos) {
    throw Error(Exit::usage, reference, "not a template name",
                "an image gets one from space template import NAME SOURCE");
  }
  if (name.empty() || name.size() > 100 || name.front() == '-' || name.back() == '-' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string_view::npos) {
    throw Error(Exit::usage, cat('\'', name.substr(0, 120), '\''), "not a valid template name",
                "use up to 100 of a-z, 0-9, '_' and inner hyphens");
  }
  if (name == "sha256") throw Error(Exit::usage, reference, "a digest cannot be a template's name");
  if (!is_tag(tag)) {
    throw Error(Exit::usage, reference, "a tag is up to 128 letters, digits, '_', and later '.' or '-'");
  }
  return cat(name, ':', tag);
}

std::optional<std::string> digest_prefix(std::string_view reference) {
  if (!reference.starts_with(kDigestMark)) return std::nullopt;
  std::string digits = lower_case(reference.substr(kDigestMark.size()));
  if (digits.size() < 12 || digits.size() > 64 ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error(Exit::usage, reference, "a digest has from 12 to 64 hexadecimal digits");
  }
  return digits;
}

std::string tag_path(const Root& root, std::string_view reference) {
  return root.own_path("tags/" + full_tag(reference));
}

}  // namespace space

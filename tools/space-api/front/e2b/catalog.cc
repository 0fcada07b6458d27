#include "front/e2b/catalog.h"

#include <algorithm>

#include "common/random.h"
#include "common/text.h"
#include "front/verb_run.h"
#include "template/reference.h"

namespace space::api::e2b {
namespace {

// What E2B calls "default" is "latest" here, and there "latest" is a tag like any other.
std::string swapped(const std::string& tag) {
  if (tag == "default") return "latest";
  return tag == "latest" ? "default" : tag;
}

std::string as_uuid(std::string digits) {
  digits.resize(32);
  for (const std::size_t at : {8, 13, 18, 23}) digits.insert(at, 1, '-');
  return digits;
}

Error no_such_template(const std::string& name) {
  const bool is_stock = name == "base" || name == "code-interpreter-v1" || name == "e2b-volume";
  return {Exit::not_found,
          {},
          cat("template '", name, "' not found"),
          is_stock ? "the host's operator makes it with: space template e2b " + name : ""};
}

}  // namespace

Reference Reference::parse(std::string_view text) {
  const std::string_view whole = text.substr(text.rfind('/') + 1);
  const std::vector<std::string_view> parts = split(whole, ':');
  if (parts.size() > 2 || std::ranges::any_of(parts, &std::string_view::empty))
    throw Error(Exit::usage, cat('\'', text.substr(0, 200), '\''), "expected NAME or NAME:TAG");
  return {lower_case(parts[0]), parts.size() == 2 ? std::optional(std::string(parts[1])) : std::nullopt};
}

Reference Reference::of(const Json& entry) {
  Reference reference = parse(entry["name"].string());
  reference.tag = swapped(reference.tag.value());
  return reference;
}

std::string Reference::native() const { return cat(name, ':', swapped(tag.value_or("default"))); }

std::string Reference::text() const { return cat(name, ':', tag.value_or("default")); }

std::vector<std::string> native_tags(const std::string& name, const Json& tags) {
  std::vector<std::string> names;
  for (const Json& tag : tags.items()) {
    if (is_uuid(tag.string())) tag.reject("a UUID names a build, and cannot be a tag");
    names.push_back(full_tag(Reference{name, tag.string()}.native()));
  }
  return names;
}

bool is_uuid(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  return digits.size() == 32 && digits.find_first_not_of("0123456789abcdef") == std::string::npos &&
         as_uuid(digits) == text;
}

std::string random_uuid() { return as_uuid(to_hex(random_bytes(16))); }

Catalog::Catalog(const Errand& errand)
    : entries_(objects_of_verb(errand, "template-ls", Json::object({{"json", true}}))) {}

std::vector<Json> Catalog::named(const std::string& name) const {
  std::vector<Json> found;
  std::ranges::copy_if(entries_, std::back_inserter(found),
                       [&](const Json& entry) { return entry["name"].string().starts_with(name + ':'); });
  return found;
}

std::optional<Json> Catalog::find(const Reference& reference) const {
  const std::vector<Json> candidates = named(reference.name);
  for (const Json& entry : candidates) {
    if (entry["name"] == reference.native()) return entry;
  }
  for (const Json& entry : candidates) {
    if ((reference.tag == "latest" && entry["name"] == reference.text()) ||
        (reference.tag && is_uuid(*reference.tag) && build_id(entry) == reference.tag))
      return entry;
  }
  return std::nullopt;
}

Json Catalog::get(const Reference& reference) const {
  if (auto entry = find(reference)) return *std::move(entry);
  get_all(reference.name);
  throw Error(Exit::not_found, {},
              cat("tag '", reference.tag.value_or("default"), "' does not exist for template '",
                  reference.name, '\''));
}

std::vector<Json> Catalog::get_all(const std::string& name) const {
  std::vector<Json> found = named(name);
  if (found.empty()) throw no_such_template(name);
  return found;
}

std::string Catalog::build_id(const Json& entry) const {
  for (const Json& other : named(Reference::of(entry).name)) {
    std::string tag = Reference::of(other).tag.value();
    if (is_uuid(tag) && other["digest"] == entry["digest"]) return tag;
  }
  return as_uuid(entry["digest"].string().substr(std::string_view("sha256:").size()));
}

void remove_tags(const Errand& errand, const std::vector<std::string>& native_names) {
  output_of_verb(errand, "template-rm", Json::object({{"templates", native_names}}));
}

}  // namespace space::api::e2b

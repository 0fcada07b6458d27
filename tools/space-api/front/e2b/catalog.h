// Templates by E2B's names. A template's id is its name, and each build of it is the tag that is its UUID.
#pragma once

#include "front/errand.h"

namespace space::api::e2b {

struct Reference {
  std::string name;
  std::optional<std::string> tag;  // as E2B has it

  // [team/]name[:tag]. Throws Exit::usage.
  static Reference parse(std::string_view text);
  // From name:tag as `space template ls` has it.
  static Reference of(const Json& entry);
  std::string native() const;
  std::string text() const;
};

// NAME:TAG for each of a list of tags. Throws Exit::usage for one that is a build's id.
std::vector<std::string> native_tags(const std::string& name, const Json& tags);

bool is_uuid(std::string_view text);
std::string random_uuid();

// The caller's templates at one moment. An entry is a line of `space template ls --json`.
class Catalog {
 public:
  explicit Catalog(const Errand& errand);

  const std::vector<Json>& entries() const { return entries_; }
  std::vector<Json> named(const std::string& name) const;
  std::optional<Json> find(const Reference& reference) const;
  // These two throw Exit::not_found.
  Json get(const Reference& reference) const;
  std::vector<Json> get_all(const std::string& name) const;
  // One that was not built through this API has an id that is made of its digest.
  std::string build_id(const Json& entry) const;

 private:
  std::vector<Json> entries_;
};

void remove_tags(const Errand& errand, const std::vector<std::string>& native_names);

}  // namespace space::api::e2b

// A JSON value with checked access. It wraps nlohmann::json, whose header is too heavy to include everywhere.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace space {

using StringMap = std::map<std::string, std::string>;

// A value remembers where it came from, so an accessor that finds the wrong type throws Exit::usage with the
// field's name: "policy.json: allow[2]: expected a string". Members keep their order. Copies are deep.
class Json {
 public:
  Json();  // null
  Json(bool value);
  Json(double value);
  template <std::integral Number>
  Json(Number value) : Json(Integer{static_cast<std::int64_t>(value)}) {}
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  Json(const std::vector<std::string>& values);
  Json(const StringMap& values);
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json array();
  static Json array_of(const auto& values) {
    Json list = array();
    for (const auto& value : values) list.push(value);
    return list;
  }
  // Skips a byte-order mark. Refuses a key given twice, and nesting deeper than 64. `origin` names the text.
  static Json parse(std::string_view text, std::string_view origin);

  bool is_null() const;
  bool is_bool() const;
  bool is_number() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  // Null if the member is missing, or if this value is null.
  Json operator[](std::string_view key) const;
  bool has(std::string_view key) const { return !(*this)[key].is_null(); }

  bool boolean() const;
  std::int64_t integer() const;
  std::uint64_t natural() const;  // an integer that is not negative
  std::string string() const;
  std::string text() const;  // a string, or a natural number as one
  // The same, with a value for null.
  bool boolean_or(bool fallback) const { return is_null() ? fallback : boolean(); }
  std::uint64_t natural_or(std::uint64_t fallback) const { return is_null() ? fallback : natural(); }
  std::string string_or(std::string_view fallback) const {
    return is_null() ? std::string(fallback) : string();
  }
  // These take null as empty.
  std::vector<Json> items() const;
  std::vector<std::pair<std::string, Json>> members() const;
  std::vector<std::string> strings() const;
  StringMap string_map() const;

  // For stored formats: returns member "v", and refuses (Exit::unsupported) one newer than `newest`.
  int version(int newest) const;
  // For what users write: refuses all but an object whose keys are among `known`.
  void refuse_unknown_keys(const std::vector<std::string>& known) const;

  // Where it came from, for messages: "policy.json: allow[2]".
  std::string place() const;
  // Throws Exit::usage, naming this value.
  [[noreturn]] void reject(std::string_view cause, std::string_view remedy = {}) const;

  Json& set(std::string_view key, Json value);
  Json& erase(std::string_view key);
  Json& push(Json value);

  // Bytes that are not UTF-8 become U+FFFD: use escape_bytes for a string that must survive.
  std::string dump() const;         // one line, no newline
  std::string dump_pretty() const;  // indented, no final newline
  bool operator==(const Json& other) const;

 private:
  struct Integer {
    std::int64_t value;
  };
  struct Node;
  explicit Json(Integer value);
  explicit Json(std::unique_ptr<Node> node);

  std::unique_ptr<Node> node_;
};

}  // namespace space

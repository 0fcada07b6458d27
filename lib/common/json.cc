#include "common/json.h"

#include <nlohmann/json.hpp>
#include <set>

#include "common/error.h"
#include "common/text.h"

namespace space {

using Value = nlohmann::ordered_json;

struct Json::Node {
  Value value;
  std::string origin;
  std::string field;

  template <typename From>
  static std::unique_ptr<Node> of(From&& from) {
    auto node = std::make_unique<Node>();
    node->value = std::forward<From>(from);
    return node;
  }

  Json child(const Value& inner, std::string inner_field) const {
    auto node = of(inner);
    node->origin = origin;
    node->field = std::move(inner_field);
    return Json(std::move(node));
  }

  Json member(const Value& inner, std::string_view key) const {
    return child(inner, cat(field, field.empty() ? "" : ".", key));
  }
};

namespace {

constexpr int kMaxDepth = 64;
// An ordered object finds a key by linear search, so parsing one is quadratic in this.
constexpr std::size_t kMaxMembers = 4096;

// The library's message without its "[json.exception…] " prefix, and without the text that it last read,
// which could be a secret.
std::string_view cause_of(const Value::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find("] ") + 2);
  return message.substr(0, message.find("; last read"));
}

}  // namespace

Json::Json() : Json(Node::of(nullptr)) {}
Json::Json(bool value) : Json(Node::of(value)) {}
Json::Json(double value) : Json(Node::of(value)) {}
Json::Json(Integer value) : Json(Node::of(value.value)) {}
Json::Json(std::string_view value) : Json(Node::of(std::string(value))) {}
Json::Json(const std::vector<std::string>& values) : Json(Node::of(values)) {}
Json::Json(const StringMap& values) : Json(Node::of(values)) {}
Json::Json(std::unique_ptr<Node> node) : node_(std::move(node)) {}
Json::Json(const Json& other) : node_(std::make_unique<Node>(*other.node_)) {}
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

Json& Json::operator=(Json other) noexcept {
  node_.swap(other.node_);
  return *this;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json result(Node::of(Value::object()));
  for (const auto& [key, value] : members) result.set(key, value);
  return result;
}

Json Json::array() { return Json(Node::of(Value::array())); }

Json Json::parse(std::string_view text, std::string_view origin) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error(Exit::usage, origin, "the text is UTF-16", "save it as UTF-8");
  }
  std::vector<std::set<std::string>> keys;
  const auto inspect = [&](int depth, Value::parse_event_t event, const Value& parsed) {
    if (depth > kMaxDepth) throw Error(Exit::usage, origin, cat("nested deeper than ", kMaxDepth));
    if (event == Value::parse_event_t::object_start) keys.emplace_back();
    if (event == Value::parse_event_t::object_end) keys.pop_back();
    if (event != Value::parse_event_t::key) return true;
    const auto& key = parsed.get_ref<const std::string&>();
    if (!keys.back().insert(key).second)
      throw Error(Exit::usage, origin, cat("key \"", key, "\" is given twice"));
    if (keys.back().size() > kMaxMembers) {
      throw Error(Exit::usage, origin, cat("an object has more than ", kMaxMembers, " members"));
    }
    return true;
  };
  try {
    Json result(Node::of(Value::parse(text, inspect)));
    result.node_->origin = origin;
    return result;
  } catch (const Value::exception& error) {
    throw Error(Exit::usage, origin, cause_of(error));
  }
}

bool Json::is_null() const { return node_->value.is_null(); }
bool Json::is_bool() const { return node_->value.is_boolean(); }
bool Json::is_number() const { return node_->value.is_number(); }
bool Json::is_string() const { return node_->value.is_string(); }
bool Json::is_array() const { return node_->value.is_array(); }
bool Json::is_object() const { return node_->value.is_object(); }

Json Json::operator[](std::string_view key) const {
  if (!is_object() && !is_null()) reject("expected an object");
  const auto found = node_->value.find(std::string(key));
  return found == node_->value.end() ? node_->member(nullptr, key) : node_->member(*found, key);
}

bool Json::boolean() const {
  if (!is_bool()) reject("expected true or false");
  return node_->value.get<bool>();
}

std::int64_t Json::integer() const {
  const Value& value = node_->value;
  if (!value.is_number_integer()) reject("expected a whole number");
  if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX) reject("the number is too large");
  return value.get<std::int64_t>();
}

std::uint64_t Json::natural() const {
  if (integer() < 0) reject("expected a number that is not negative");
  return static_cast<std::uint64_t>(integer());
}

std::string Json::string() const {
  if (!is_string()) reject("expected a string");
  return node_->value.get<std::string>();
}

std::vector<Json> Json::items() const {
  if (!is_array() && !is_null()) reject("expected an array");
  std::vector<Json> result;
  result.reserve(node_->value.size());
  for (const Value& item : node_->value) {
    result.push_back(node_->child(item, cat(node_->field, '[', result.size(), ']')));
  }
  return result;
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  if (!is_object() && !is_null()) reject("expected an object");
  std::vector<std::pair<std::string, Json>> result;
  for (auto member = node_->value.begin(); member != node_->value.end(); ++member) {
    result.emplace_back(member.key(), node_->member(member.value(), member.key()));
  }
  return result;
}

std::vector<std::string> Json::strings() const {
  std::vector<std::string> result;
  for (const Json& item : items()) result.push_back(item.string());
  return result;
}

StringMap Json::string_map() const {
  StringMap result;
  for (const auto& [key, value] : members()) result[key] = value.string();
  return result;
}

int Json::version(int newest) const {
  const std::int64_t found = (*this)["v"].integer();
  if (found < 1) (*this)["v"].reject("expected a version of 1 or more");
  if (found > newest) {
    throw Error(Exit::unsupported, node_->origin,
                cat("format version ", found, " is newer than this release reads, which is ", newest),
                "upgrade space");
  }
  return static_cast<int>(found);
}

void Json::reject(std::string_view cause, std::string_view remedy) const {
  const bool both = !node_->origin.empty() && !node_->field.empty();
  throw Error(Exit::usage, cat(node_->origin, both ? ": " : "", node_->field), cause, remedy);
}

Json& Json::set(std::string_view key, Json value) {
  node_->value[std::string(key)] = std::move(value.node_->value);
  return *this;
}

Json& Json::erase(std::string_view key) {
  if (is_object()) node_->value.erase(std::string(key));
  return *this;
}

Json& Json::push(Json value) {
  node_->value.push_back(std::move(value.node_->value));
  return *this;
}

std::string Json::dump() const { return node_->value.dump(-1, ' ', false, Value::error_handler_t::replace); }
std::string Json::dump_pretty() const {
  return node_->value.dump(2, ' ', false, Value::error_handler_t::replace);
}
bool Json::operator==(const Json& other) const { return node_->value == other.node_->value; }

}  // namespace space

#include "front/e2b/depot.h"

#include "common/base64.h"
#include "common/sha256.h"
#include "common/text.h"
#include "front/e2b/sandbox.h"
#include "front/guest_files.h"

namespace space::api::e2b {
namespace {

constexpr std::chrono::seconds kTimeToUpload = 1h;

std::string path_of(const std::string& hash) {
  if (hash.empty() || hash.size() > 128 || hash.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw Error(Exit::usage, "the files' hash", "expected hexadecimal digits");
  return "/var/uploads/" + hash;
}

std::string from_hex(std::string_view digits) {
  std::string escaped;
  for (; !digits.empty(); digits.remove_prefix(2)) escaped += cat('%', digits.substr(0, 2));
  return unescape_bytes(escaped);
}

}  // namespace

Depot::~Depot() {
  if (!sandbox_.empty()) remove_quietly(errand_, sandbox_);
}

std::string Depot::upload_target(const std::string& hash) {
  const std::string path = path_of(hash);
  keep_for(kTimeToUpload);
  const std::scoped_lock lock(mutex_);
  if (sandbox_.empty())
    sandbox_ = create_helper(errand_, "uploads", Json::object({{"timer", kTimeToUpload.count()}}));
  const std::string expiry = cat(unix_time() + kTimeToUpload.count());
  std::string signature =
      "v1_" +
      base64_encode(from_hex(sha256(cat(path, ":write::", pass_for(errand_, sandbox_), ':', expiry))));
  signature.pop_back();
  return Target{{"files"}, {{"path", path}, {"signature", signature}, {"signature_expiration", expiry}}}
      .text();
}

void Depot::keep_for(std::chrono::seconds time) {
  const std::scoped_lock lock(mutex_);
  try {
    if (!sandbox_.empty()) set_timer(errand_, sandbox_, time, true);
  } catch (const Error& error) {
    if (error.code() != Exit::not_found) throw;
    sandbox_.clear();
  }
}

void Depot::fetch(const std::string& hash, const std::function<void(std::string_view)>& sink) {
  const Error missing(Exit::not_found, {}, "its files were not uploaded");
  const std::string sandbox = [&] {
    const std::scoped_lock lock(mutex_);
    return sandbox_;
  }();
  if (sandbox.empty()) throw Error(missing);
  fetch_file(managed_client(errand_, sandbox), path_of(hash), missing, sink);
}

}  // namespace space::api::e2b

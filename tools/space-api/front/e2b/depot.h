// Where a build's uploads wait. They come before the build has a sandbox, and the server has no files of its
// own, so they go into a sandbox that is made for them.
#pragma once

#include <mutex>

#include "front/errand.h"

namespace space::api::e2b {

class Depot {
 public:
  explicit Depot(Errand errand) : errand_(std::move(errand)) {}
  Depot(const Depot&) = delete;
  Depot& operator=(const Depot&) = delete;
  ~Depot();

  // The path and the query of a URL that takes this archive by PUT, without a key.
  std::string upload_target(const std::string& hash);
  // It is removed an hour after the last upload, unless it is to stay longer.
  void keep_for(std::chrono::seconds time);
  // Throws Exit::not_found.
  void fetch(const std::string& hash, const std::function<void(std::string_view)>& sink);

 private:
  Errand errand_;
  std::mutex mutex_;
  std::string sandbox_;  // none before the first upload
};

}  // namespace space::api::e2b

#include "front/task.h"

#include "common/rollback.h"

namespace space::api {

Upload::Upload(Call& call) : call_(call) {
  call.invite_body();
  call.http().give_up_with(ends_.first.get());
  task_.emplace(ends_.first.get(), [this] { copy(); });
}

Upload::~Upload() {
  task_.reset();
  call_.http().give_up_with(-1);
}

void Upload::copy() {
  const int sink = ends_.first.get();
  const Rollback end([&] { shutdown(sink, SHUT_WR); });
  Rollback broken([&] { is_broken_ = true; });
  for (std::string_view piece; !(piece = call_.read_piece()).empty();) write_all(sink, piece);
  broken.commit();
}

}  // namespace space::api

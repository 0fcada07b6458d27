#pragma once

namespace space::api {

// Afterwards the process has a uid of its own, no files and no network. It can start threads, and use the
// sockets that it has or is handed.
void confine();

}  // namespace space::api

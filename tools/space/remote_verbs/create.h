#pragma once

namespace space::remote {

// `space create` through a server. Its arguments follow the word "create".
int create(int argc, char** argv);

}  // namespace space::remote

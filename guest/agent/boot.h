// From the initramfs to the image's root, in the order of these declarations; and back down.
#pragma once

#include <functional>
#include <string>

namespace space::agent {

// /dev, /proc and /sys; also makes the console our stdin, stdout and stderr.
void mount_kernel_file_systems();
// Mounts the disk, grows its file system to the disk's size, and makes it the root.
void enter_root_disk();
void mount_scratch_file_systems();
void tune_process();
// What nearly every command needs is then in the base snapshot, where all of its sandboxes share it.
void warm_page_cache();

// What is in the directory `from`, with owners and modes. A failure is a warning.
void copy_tree(const std::string& from, const std::string& to);

// Ends every other process, and leaves the disk clean.
void halt_system();

// For what a guest can do without: a failure of `step` becomes a warning on the console.
void attempt(const std::function<void()>& step);

}  // namespace space::agent

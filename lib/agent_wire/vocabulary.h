// The numbers of the agent's protocol; docs/protocol.md says what each message carries.
//
// Agents live on in snapshots, so a number is never reused and never changes its meaning. An agent skips a
// field that it does not know, and refuses a request that it does not know. To add a field that must not be
// skipped, raise kProtocolVersion and send it only to agents that announce that version.
#pragma once

#include <cstddef>
#include <cstdint>

namespace space {

constexpr int kProtocolVersion = 1;

constexpr std::size_t kMaxFrame = 4U << 20U;    // room for the longest command line that Linux takes
constexpr std::size_t kMaxData = 128U << 10U;   // the bytes of a stream or a file in one message
constexpr std::size_t kWindow = 1U << 20U;      // a process's input or output in flight
constexpr std::size_t kSpoolLimit = 8U << 20U;  // the output that the guest keeps for one process
constexpr std::size_t kMaxText = 4096;          // a path, or the text of an error
constexpr std::size_t kMaxNote = 16U << 10U;    // that a client keeps with a command

enum class Type : std::uint16_t {
  hello = 1,
  done = 2,
  failure = 3,
  ping = 4,
  pong = 5,

  identity = 10,
  sync = 11,
  halt = 12,
  page_map = 13,
  mount = 14,
  account = 15,
  usage = 16,

  start = 20,
  attach = 21,
  attached = 22,
  output = 23,
  gap = 24,
  output_ack = 25,
  output_close = 26,
  input = 27,
  input_end = 28,
  input_ack = 29,
  input_close = 30,
  resize = 31,
  signal = 32,
  exit = 33,
  collect = 34,
  list = 35,
  process = 36,
  feed = 37,

  get = 40,
  put = 41,
  directory = 42,
  directory_end = 43,
  file = 44,
  file_data = 45,
  file_end = 46,
  symlink = 47,
  hard_link = 48,
  skipped = 49,
  get_matches = 50,
  match = 51,
  sync_in = 52,
  sync_out = 53,
  listed = 54,
  wanted = 55,
  notice = 56,

  connect = 60,
  stream_data = 61,
  stream_end = 62,

  entries = 70,
  entry = 71,
  watch = 72,
  changed = 73,
  keep_watch = 74,
  changes = 75,
  end_watch = 76,

  write = 80,
  make_directory = 81,
  move = 82,
  remove = 83,
  set_access = 84,

  furnish = 90,
  discard = 91,
  start_contained = 92,
  adjust = 93,
  take_address = 94,
  listening = 95,
  connect_outside = 96,
};

// In the field `change`. `missed` means that there were more changes than were told.
enum class Change : std::uint8_t {
  missed = 0,
  created = 1,
  written = 2,
  removed = 3,
  renamed = 4,
  attributes = 5
};

enum class Field : std::uint16_t {
  version = 1,
  code = 2,
  text = 3,
  token = 4,
  data = 5,
  offset = 6,

  seconds = 10,
  nanoseconds = 11,
  entropy = 12,
  hostname = 13,
  machine_id = 14,
  ca = 15,

  process = 20,
  argument = 21,
  variable = 22,
  workdir = 23,
  user = 24,
  timeout_ms = 25,
  detached = 26,
  terminal = 27,
  takes_input = 28,
  rows = 29,
  columns = 30,
  stream = 31,
  stdout_offset = 32,
  stderr_offset = 33,
  signal = 34,
  descendants = 35,
  ending = 36,
  out_of_memory = 37,
  pid = 38,
  state = 39,
  collected = 40,
  duration_us = 41,
  cpu_time_us = 42,
  peak_memory = 43,
  note = 44,
  outlives_client = 45,
  awaits_output = 46,

  path = 50,
  name = 51,
  mode = 52,
  size = 53,
  target = 54,
  link_number = 55,
  is_directory = 56,
  exact = 57,
  pattern = 58,
  depth = 59,

  port = 60,

  uid = 70,
  gid = 71,
  change = 72,
  details = 73,
  group = 74,
  attribute = 75,
  real_path = 76,
  real_mode = 77,
  accessed = 78,
  status_changed = 79,

  cpu_permille = 90,
  memory_total = 91,
  memory_used = 92,
  memory_cached = 93,
  disk_total = 94,
  disk_used = 95,

  plan = 100,
  filter = 101,
  within = 102,
  partition = 103,
};

}  // namespace space

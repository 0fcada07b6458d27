// What is known of a sandbox. Its record.json is the truth; a descriptor is a view of it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/json.h"
#include "common/units.h"
#include "os/process.h"
#include "sandbox/cache_mount.h"
#include "sandbox/ingress.h"
#include "sandbox/timer.h"

namespace space {

// An import holds a sandbox to the same limits as the tools that made it.
constexpr std::uint64_t kLargestSize = 1024 * kGiB;  // of its memory, and of its disk
constexpr std::size_t kMostCheckpoints = 1024;

enum class State { created, running, paused, suspended, stopped, failed };
std::string_view name_of(State state);
State parse_state(std::string_view name);  // throws Exit::usage

// Throws Exit::usage unless `name` is a DNS label in lower case. `kind` is the word for it in the error.
void check_name(std::string_view name, std::string_view kind = "sandbox name");

Json encode_process(const ProcessId& process);
ProcessId decode_process(const Json& json);

struct Machine {
  unsigned cpus = 1;
  std::uint64_t memory_bytes = 512 * kMiB;
  std::uint64_t disk_bytes = 8 * kGiB;
  unsigned caches = 0;            // drives for them
  std::uint64_t cache_bytes = 0;  // the size of each
  bool image_drive = false;       // for the images of containers

  Json to_json() const;
  static Machine from_json(const Json& json);
  bool operator==(const Machine&) const = default;
};

// Zero means no limit.
struct Limits {
  std::uint64_t drive_operations_per_second = 10'000;
  std::uint64_t drive_bytes_per_second = 100 * kMiB;
  std::uint64_t net_bytes_per_second = 0;

  Json to_json() const;
  static Limits from_json(const Json& json);
  bool operator==(const Limits&) const = default;
};

// What a command gets unless it is told otherwise. Empty means the agent's default.
struct CommandDefaults {
  StringMap env;
  std::string workdir;
  std::string user;
  // An image's ENTRYPOINT and CMD.
  std::vector<std::string> entrypoint;
  std::vector<std::string> cmd;

  // What runs if no command is given. Empty if there is nothing to run.
  std::vector<std::string> argv() const;

  Json to_json() const;
  static CommandDefaults from_json(const Json& json);
};

// A TCP port of the host that leads to a port in the guest: see ports.h.
struct PortMapping {
  std::string address = "127.0.0.1";  // an IPv6 one is in brackets
  // The host's port is the first of these that is free. With 0 the kernel chooses.
  std::uint16_t first_host_port = 0;
  std::uint16_t last_host_port = 0;
  std::uint16_t guest_port = 0;
  std::uint16_t host_port = 0;  // the one that it got; 0 until it has one

  bool operator==(const PortMapping&) const = default;
};

// The latest pipeline that set out to change the state: see lifecycle.h.
struct Lifecycle {
  State aim = State::running;
  std::uint64_t generation = 1;  // at which it began
  bool finished = false;
  // Who is taking its steps, and until when they are given: see lease.h.
  std::vector<ProcessId> drivers;
  bool by_hand = false;
  std::int64_t until = 0;
};

struct Checkpoint {
  std::string snapshot;
  std::int64_t time = 0;
};

// Snapshots are named as objects of the volume. Empty means none.
struct Snapshots {
  // What the next launch resumes. Cleared durably before a vCPU runs.
  std::string resume;
  // The object, snapshot or template, of which the live disk is an unchanged copy.
  std::string disk_copy_of;
  // The base that this sandbox descends from: what an export leaves out.
  std::string base;
  std::map<std::string, Checkpoint> checkpoints;
};

struct Vm {
  std::string vmm;        // "firecracker" or "qemu"
  std::string isolation;  // "kvm" or "emulated"
  std::string boot;       // "cold", "snapshot" or "pool"
  ProcessId process;
  // What a manifest must say of this VM.
  Json platform;
  // The snapshot whose memory file the VMM maps; empty after a cold boot.
  std::string mapped;
  // The last snapshot of this VM, or `mapped`: the next one is that plus the dirty pages.
  std::string latest;
  // A capture has begun and not ended, so the VMM's own record of dirty pages cannot be trusted.
  bool dirty_log_lost = false;
  // Paused for a capture, not by the user. Still set afterwards only if the tool was killed.
  bool frozen = false;
  // Whether the guest has been given the gateway's CA.
  bool trusts_gateway = false;
};

struct Gateway {
  std::vector<ProcessId> processes;
  std::string ca;  // path of the certificate

  bool alive() const;    // all of it
  bool stalled() const;  // a signal has stopped some of it
};

struct Record {
  std::string id;
  std::string name;        // empty for an entry of a warm pool
  std::string tenant;      // empty for the host's own
  std::string request_id;  // of the request that made it, if that may be repeated
  std::string family;      // shared by forks: the id of the first of them
  std::string parent;      // id of the sandbox that this was forked from
  std::string machine_id;
  StringMap labels;

  // Once a record has been made, only lifecycle.h changes these.
  State state = State::created;
  std::string reason;            // why it is failed, or stopped without being asked
  std::uint64_t generation = 1;  // rises with each lifecycle and each snapshot
  Lifecycle lifecycle;
  // Rises when connections to the agent have been cut, which may give their clients no end of file.
  std::uint64_t cuts = 0;
  // Rises when the guest's processes are no longer those that a client knew: at a cold boot or a rollback.
  std::uint64_t timeline = 0;

  std::string template_name;
  std::string template_digest;
  Machine machine;
  Limits limits;
  std::vector<CacheMount> caches;  // one for each of the machine's drives for them
  bool cold = false;               // the first launch boots
  CommandDefaults command;

  std::int64_t created_at = 0;
  std::chrono::seconds idle_limit = 6h;  // zero: never idle
  std::optional<std::int64_t> expires_at;
  std::optional<std::chrono::seconds> keep_for;  // its time to live, from when it outlives its owner
  std::optional<std::chrono::seconds> idle_ttl;  // it expires when it has been unused for this long
  std::optional<ProcessId> owner;                // the sandbox ends with this process
  std::optional<int> exit_code;                  // of the command of the `space run` that kept it
  std::string pool;                              // the warm pool that it waits in
  std::optional<Timer> timer;

  Snapshots snapshots;
  std::string peer;  // the namespace that stands in for a VM (space-net --peer)
  std::optional<Gateway> gateway;
  StringMap gateway_env;  // placeholders for credentials; they outlast the gateway's processes
  std::optional<Vm> vm;
  std::vector<PortMapping> ports;        // published on this host: a fork or an export has none
  std::optional<ProcessId> publisher;    // listens on them, in every state of the sandbox
  std::set<std::uint16_t> public_ports;  // of the guest, which the server opens to those without a token
  std::optional<Ingress> ingress;

  bool read_by_host = false;  // rather than in its tenant's view; this is not stored

  // What its reader calls it. That is the id if it has no name.
  std::string title() const { return name.empty() ? id : read_by_host ? full_name() : name; }
  // Unique in the root: NAME, or NAME.TENANT.
  std::string full_name() const { return tenant.empty() ? name : name + '.' + tenant; }
  std::string template_object() const;
  bool has_vm() const { return state == State::running || state == State::paused; }

  Json to_json() const;
  static Record from_json(const Json& json);
};

}  // namespace space

// How two pipelines that race on one sandbox come out.
//
// A lifecycle is a pipeline that takes a sandbox to some state, its aim. Its first step raises the generation
// and records the aim. On the way, the descriptor carries both. A later step compares them with the record,
// and does nothing if another lifecycle has begun since. The last step takes the aim out of the descriptor,
// which can then begin a lifecycle however old it gets.
#pragma once

#include <optional>

#include "common/error.h"
#include "common/root.h"
#include "sandbox/record.h"

namespace space {

// Up leads to `running`; down to `suspended` or `stopped`.
enum class Direction { up, down };

// What a descriptor says of the lifecycle that it is in.
struct Ticket {
  State aim;
  std::uint64_t generation;
};

class Overtaken : public Error {
 public:
  Overtaken(std::string_view sandbox, std::string_view by);
};

// Held by each tool of a pipeline for as long as it runs.
Fd announce_step(const Root& root);
// Whether our output goes to a file or a terminal, and not to another step.
bool ends_pipeline();

// A lifecycle with the aim of one that is under way, or has been reached, joins it: two wakes both succeed.
Ticket begin_lifecycle(Record& record, State aim);

// Whether a lifecycle has begun that may still have steps to come.
bool is_under_way(const Root& root, const Record& record);

// A later step, which throws Overtaken if it must not act. Without a ticket for this direction it is the
// first step after all: it aims up at `running`, and down at `stopped` unless the sandbox is suspended.
Ticket follow_lifecycle(Record& record, const std::optional<Ticket>& ticket, Direction direction);

}  // namespace space

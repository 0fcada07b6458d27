// Who is taking a lifecycle's steps, and until when. Between two steps nobody holds the sandbox's lock, so
// this is how gc and the warm pools tell work that is under way from work that was abandoned.
#pragma once

#include "sandbox/record.h"

namespace space {

// These two do nothing to a lifecycle that has finished, and leave saving the record to the caller.

// The lifecycle lasts while `driver` lives, or any other driver that has joined it, and for longer than any
// one step takes.
void lease_to(Record& record, const ProcessId& driver, std::int64_t now = unix_time());
// No process stands for whoever will take the next step, so they get a day. Not so for an entry of a warm
// pool, which holds nothing of anyone's, and keeps a fresh one out of its place.
void lease_by_hand(Record& record, std::int64_t now = unix_time());

// Whether a lifecycle has begun that may still have steps to come.
bool is_under_way(const Record& record, std::int64_t now = unix_time());

// Whether a pipeline is at work that will leave it suspended or stopped.
bool is_going_down(const Record& record);

}  // namespace space

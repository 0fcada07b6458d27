#pragma once

#include "space-stats/reading.h"

namespace space {

// In Prometheus's text format.
std::string format_metrics(const std::vector<Entry>& entries);

}  // namespace space

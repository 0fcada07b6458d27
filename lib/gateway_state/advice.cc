#include "gateway_state/advice.h"

#include <algorithm>

#include "common/error.h"
#include "common/text.h"
#include "gateway_state/presets.h"

namespace space {
namespace {

// A job that needs one of a preset's hosts will need the others next.
std::string preset_with(const Root& root, const PolicyEntry& entry) try {
  for (const std::string& name : preset_names(root)) {
    if (std::ranges::count(load_preset(root, name), entry) != 0) return name;
  }
  return {};
} catch (const Error&) {
  return {};  // whoever uses a broken preset is told why
}

std::string sentence(const Root& root, const Destination& destination, std::string_view live) {
  const Destination::Problem& problem = *destination.problem;
  if (problem.kind == "withheld")
    return cat(destination.text, ": ", problem.reason, " (", problem.remedy, ')');
  if (problem.kind == "failed")
    return cat("the gateway could not reach ", destination.text, ": ", problem.reason);
  if (problem.flags.empty()) return cat("the gateway refused ", destination.text, ": ", problem.reason);
  std::string remedy = "allow it with " + flags_text(problem);
  if (problem.flags.front() == "--allow") {
    const std::string preset = preset_with(root, *destination.entry);
    if (!preset.empty()) remedy += ", or with --allow @" + preset;
    if (!live.empty())
      remedy +=
          cat("; now: space policy allow ", live, flags_text(problem).substr(problem.flags.front().size()));
  }
  return cat("the gateway refused ", destination.text, " (", remedy, ')');
}

}  // namespace

Advice::Advice(const Destinations& destinations) {
  std::vector<const Destination*> rows = destinations.rows();
  std::erase_if(rows, [](const Destination* row) { return !row->problem || row->is_routine; });
  std::ranges::sort(rows, {}, [](const Destination* row) { return std::tie(row->problem->line, row->text); });
  others_ = rows.size() - std::min(rows.size(), kMostNamed);
  for (const Destination* row : std::span(rows).subspan(others_)) named_.push_back(*row);
}

std::vector<std::string> Advice::lines(const Root& root, std::string_view live) const {
  std::vector<std::string> lines;
  if (others_ != 0) lines.push_back(cat("the audit log has ", others_, " more destinations like these:"));
  for (const Destination& destination : named_) lines.push_back(printable(sentence(root, destination, live)));
  return lines;
}

Json& Advice::add_to(Json& result) const {
  if (named_.empty()) return result;
  Json list = Json::array();
  for (const Destination& destination : named_) list.push(destination.to_json().erase("v"));
  return result.set("refused", list).set("more_refused", others_);
}

Json advice_since(const GatewayFiles& files, const std::string& title, const std::string& since) {
  const Advice advice(Destinations::of(files, since));
  Json result = Json::object({{"lines", advice.lines(files.root(), title)}});
  return advice.add_to(result);
}

std::string flags_text(const Destination::Problem& problem) {
  std::vector<std::string> words;
  std::ranges::transform(problem.flags, std::back_inserter(words), shell_word);
  return join(words, " ");
}

}  // namespace space

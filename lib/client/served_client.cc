#include "client/served_client.h"

#include <unistd.h>

#include "agent_wire/channel.h"
#include "api_wire/failure.h"
#include "common/text.h"

namespace space {
namespace {

// A short command is over before it would need a watch. It is also how often a lost one is asked for again.
constexpr auto kUnwatched = 250ms;
// For a wake, and for the locks before it.
constexpr auto kLongestOpening = 20min;
// Beyond what the root side gives the agent.
constexpr auto kServersTime = 5s;

}  // namespace

class ServedClient::Watch : public SandboxWatch {
 public:
  explicit Watch(const ServedClient& client) : client_(client) {}

  void watch(PollSet& set) override {
    set.wake_by(ending_ ? 0s : lines_ ? Deadline::never() : next_attempt_);
    if (lines_) set.add(lines_->fd(), POLLIN, [this] { is_over_ = !lines_->fill(); });
  }

  bool interrupted() override {
    const bool must_know = std::exchange(is_doubted_, false);
    if (must_know && !lines_) next_attempt_ = 0s;
    if (!lines_ && next_attempt_.passed()) {
      attempt([&] { lines_ = client_.passage_->watch(client_.request_); });
      next_attempt_ = kUnwatched;
      if (must_know && lines_) wait_for(lines_->fd(), POLLIN, kServersTime);
    }
    if (must_know && lines_) is_over_ |= !lines_->fill();
    if (ending_) throw Error(*ending_);
    const auto before = std::pair(state_, cuts_);
    while (const auto line = lines_ ? lines_->next() : std::nullopt) take(unless_failure(*line));
    if (std::exchange(is_over_, false)) lines_.reset();
    return before.first != state_ || (before.second && before.second != cuts_);
  }

  // Before the first dial there is nothing to doubt: its answer is news enough.
  void doubt() override { is_doubted_ = cuts_.has_value(); }

  State state() const override { return state_; }
  bool reachable() const override { return reachable_; }

  Fd dial(Deadline deadline) override {
    Passage::Dialled& first = client_.first_;
    Passage::Dialled dialled;
    if (first.agent && client_.maker_ == getpid() && !client_.first_is_stale_.passed()) {
      dialled = {first.answer, std::move(first.agent)};
    } else {
      attempt(
          [&] { dialled = client_.passage_->dial(client_.request_, deadline.remaining() + kServersTime); });
    }
    if (!dialled.agent) throw Disconnected();
    cuts_ = dialled.answer["cuts"].natural();
    return std::move(dialled.agent);
  }

  std::string_view awaited() const override { return trouble_ ? "the server" : SandboxWatch::awaited(); }

  Error no_answer() const override {
    if (trouble_) return {Exit::conflict, {}, *trouble_};
    return {Exit::conflict,
            {},
            "the guest's agent does not answer",
            cat("see `space logs ", client_.record_.title(), '`')};
  }

 private:
  // A server that is away may come back. What it has refused, it will refuse again.
  void attempt(const std::function<void()>& request) {
    try {
      request();
      trouble_.reset();
    } catch (const Unreachable& error) {
      trouble_ = error;
    } catch (const Error& error) {
      ending_ =
          error.code() == Exit::not_found ? Error(Exit::not_found, {}, "the sandbox was removed") : error;
    }
  }

  void take(const Json& line) {
    if (line["cuts"].natural() < cuts_.value_or(0)) return;  // a dial has overtaken it
    state_ = parse_state(line["state"].string());
    reachable_ = line["reachable"].boolean();
    cuts_ = line["cuts"].natural();
  }

  const ServedClient& client_;
  std::optional<JsonLines> lines_;
  bool is_over_ = false;
  bool is_doubted_ = false;
  Deadline next_attempt_ = kUnwatched;
  std::optional<Error> trouble_;
  std::optional<Error> ending_;
  State state_ = State::running;
  bool reachable_ = true;
  std::optional<std::uint64_t> cuts_;
};

ServedClient::ServedClient(std::shared_ptr<Passage> passage, Json request)
    : passage_(std::move(passage)),
      request_(std::move(request)),
      first_(passage_->dial(request_, kLongestOpening)),
      maker_(getpid()),
      record_{.id = first_.answer["id"].string(),
              .name = first_.answer["name"].string(),
              .template_name = first_.answer["template"].string(),
              .command = CommandDefaults::from_json(first_.answer["command"]),
              .gateway_env = first_.answer["gateway_env"].string_map(),
              .ingress = Ingress{.host = first_.answer["host"].string_or("")}},
      patience_(first_.answer["patience_ms"].integer()) {
  first_.answer.erase("command").erase("gateway_env");
  request_.set("sandbox", record_.id).set("timeline", first_.answer["timeline"]);
}

std::unique_ptr<SandboxWatch> ServedClient::watch() const { return std::make_unique<Watch>(*this); }

Json ServedClient::advice() const {
  return passage_->advice(Json::object({{"sandbox", record_.id}, {"since", first_.answer["since"]}}));
}

}  // namespace space

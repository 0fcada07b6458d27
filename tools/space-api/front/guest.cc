#include "front/guest.h"

#include "api_wire/failure.h"

namespace space::api {

Passage::Dialled FrontPassage::dial(const Json& request, Deadline deadline) {
  JsonLines lines = server_.root.open("dial", request, credentials_);
  Dialled dialled{unless_failure(lines.receive(deadline))};
  if (dialled.answer.has("pass")) credentials_ = {dialled.answer["pass"].string()};
  dialled.answer.erase("pass");
  std::vector<Fd> descriptors = lines.take_descriptors();
  descriptors.resize(2);
  dialled.activity = std::move(descriptors[0]);
  dialled.agent = std::move(descriptors[1]);
  return dialled;
}

JsonLines FrontPassage::watch(const Json& request) {
  return server_.watches.subscribe(server_.root, request, credentials_.token);
}

ServedClient client_of(const Errand& errand, const std::string& sandbox, Wakes wakes) {
  return {std::make_shared<FrontPassage>(errand.server, errand.credentials),
          Json::object({{"sandbox", sandbox}, {"wake", wakes == Wakes::yes}})};
}

void in_guest(Call& call, Wakes wakes, const std::function<void(const Client&)>& work) {
  const ServedClient client = client_of(call, call.operand(0), wakes);
  try {
    work(client);
  } catch (const HttpCut&) {
    throw;
  } catch (const Malformed&) {
    throw;
  } catch (const Error& error) {
    const std::uint16_t status = http_status(error);
    const bool is_ours = dynamic_cast<const StatusError*>(&error) != nullptr;
    throw StatusError(status < 500 || is_ours ? status : 409,
                      error.object().empty() ? client.blame(error) : error);
  }
}

std::optional<Outcome> run_session(const Errand& errand, Session& session,
                                   const std::function<void()>& each_turn) {
  while (!session.finished()) {
    PollSet set;
    errand.watch(set);
    session.watch(set);
    set.run();
    session.advance();
    if (each_turn) each_turn();
  }
  return session.collect();
}

}  // namespace space::api

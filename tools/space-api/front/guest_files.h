// Conversations with an agent about its files. Every path is the guest's, and the front has no file system to
// mistake it for.
#pragma once

#include "agent_wire/message.h"
#include "client/connection.h"
#include "front/call.h"

namespace space::api {

// Each piece lasts until the next call. Empty at the end.
using Source = std::function<std::string_view()>;
using Sink = std::function<void(std::string_view)>;

// For one whose answer is a list of such messages, and then `done`.
std::vector<Message> ask_for_list(const Client& client, const Message& request, Type item);

enum class Details : bool { no, yes };
// The path itself comes first.
std::vector<Message> entries_of(const Client& client, const std::string& path, std::uint64_t depth,
                                Details details = Details::no);
std::int64_t modified_at(const Message& entry);
// "file", "directory", "symlink" or "other".
const char* type_of(mode_t mode);

// The sink is first called, with nothing, once the file has been found. `if_directory` is thrown for one.
void fetch_file(const Client& client, const std::string& path, const Error& if_directory, const Sink& sink);
// As the answer to the call.
void reply_with_file(Call& call, const Client& client, const std::string& path, const Error& if_directory);
// For a `write`, which changes the file in place.
void write_file(const Client& client, const Message& request, const Source& source);
// With the call's body. The file appears only when all of that has come.
void replace_file(Call& call, const Client& client, const std::string& path, const std::string& user,
                  std::uint64_t mode);

// For a `watch`, until the call's client has gone. `tell` gets `done` whenever the watch has begun, as it
// does again after a snapshot; each `changed`; and a `notice` while there is none.
void follow_changes(const Call& call, const Client& client, const Message& request,
                    const std::function<void(const Message&)>& tell);

}  // namespace space::api

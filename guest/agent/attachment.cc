#include "agent/attachment.h"

#include "common/text.h"

namespace space::agent {

Attachment::Attachment(std::shared_ptr<Process> process, std::string token, std::optional<Offsets> from)
    : process_(std::move(process)), token_(std::move(token)) {
  if (!from) return;
  const Offsets& end = process_->output().spool().end();
  for (const Stream stream : kStreams) {
    if ((*from)[stream] <= end[stream]) continue;
    throw Error(Exit::usage, cat("process ", process_->id()),
                cat("offset ", (*from)[stream], " is beyond the ", end[stream], " bytes of its ",
                    stream == kStdout ? "stdout" : "stderr"));
  }
  sent_ = *from;
  reader_ = process_->output().add_reader(token_, sent_);
}

void Attachment::handle(const Message& message) {
  ProcessInput& input = process_->input();
  switch (message.type()) {
    case Type::output_ack:
      if (!reader_) message.unexpected();
      for (const Stream stream : kStreams)
        reader_->acknowledged[stream] = std::min(offsets_in(message)[stream], sent_[stream]);
      return;
    case Type::output_close:
      return process_->close_output(message.number(Field::stream, kStderr));
    case Type::input:
      if (input.is_open_to(token_))
        input.append(message.number(Field::offset), message.bytes(Field::data, kMaxData));
      return;
    case Type::input_end:
      if (input.is_open_to(token_)) input.end();
      return;
    case Type::resize:
      return process_->resize(window_in(message));
    case Type::collect:
      return process_->collect(message.flag(Field::detached));
    default:
      message.unexpected();
  }
}

void Attachment::pump(Channel& channel) {
  if (finished_ || !announce(channel)) return;
  report_input(channel);
  if (!reader_) return;
  if (process_->outcome() && !last_) last_ = process_->output().spool().end();
  report_gaps(channel);
  send_output(channel);
  if (last_ && sent_[kStdout] >= (*last_)[kStdout] && sent_[kStderr] >= (*last_)[kStderr]) send_exit(channel);
}

// Returns whether the client knows that the process has started.
bool Attachment::announce(Channel& channel) {
  if (announced_ || !process_->launched()) return announced_;
  if (process_->failed_to_launch()) {
    if (process_->outcome()) send_exit(channel);
    return false;
  }
  channel.queue(Message(Type::attached)
                    .add(Field::process, process_->id())
                    .add(Field::pid, process_->pid())
                    .add(Field::terminal, process_->has_terminal()));
  return announced_ = true;
}

void Attachment::report_input(Channel& channel) {
  if (input_closed_) return;
  const ProcessInput& input = process_->input();
  input_closed_ = !input.is_open_to(token_);
  if (input_closed_) {
    channel.queue(Message(Type::input_close));
  } else if (input.delivered() > input_acknowledged_) {
    input_acknowledged_ = input.delivered();
    channel.queue(Message(Type::input_ack).add(Field::offset, input_acknowledged_));
  }
}

void Attachment::report_gaps(Channel& channel) {
  const Offsets begin = process_->output().spool().begin();
  for (const Stream stream : kStreams) {
    if (sent_[stream] >= begin[stream]) continue;
    sent_[stream] = begin[stream];
    channel.queue(Message(Type::gap).add(Field::stream, stream).add(Field::offset, begin[stream]));
  }
}

void Attachment::send_output(Channel& channel) {
  const Offsets& acknowledged = reader_->acknowledged;
  while (sent_[kStdout] - acknowledged[kStdout] + sent_[kStderr] - acknowledged[kStderr] < kWindow) {
    const std::optional<Spool::Piece> piece = process_->output().spool().read(sent_);
    if (!piece) return;
    Message message(Type::output);
    message.add(Field::stream, piece->stream)
        .add(Field::offset, piece->offset)
        .add(Field::data, piece->bytes);
    channel.queue(std::move(message));
    sent_[piece->stream] += piece->bytes.size();
  }
}

void Attachment::send_exit(Channel& channel) {
  Message message(Type::exit);
  channel.queue(add_outcome(message, *process_->outcome()));
  finished_ = true;
}

}  // namespace space::agent

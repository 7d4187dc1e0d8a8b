#include "tunnel/local_end.hpp"

#include <fcntl.h>

#include <csignal>

namespace iapssh::tunnel {

using boost::system::error_code;

LocalEnd::LocalEnd(boost::asio::io_context& io, Channel& channel, Stream& stream)
    : io_(io),
      channel_(channel),
      stream_(stream),
      input_flags_(::fcntl(stream.input, F_GETFL)),
      output_flags_(::fcntl(stream.output, F_GETFL)),
      input_(io, ::fcntl(stream.input, F_DUPFD_CLOEXEC, 3)),
      output_(io, ::fcntl(stream.output, F_DUPFD_CLOEXEC, 3)),
      signals_(io, SIGHUP, SIGTERM, SIGINT),
      settling_(io),
      silence_(io),
      ticker_(io),
      block_(block_size) {
    std::signal(SIGPIPE, SIG_IGN);
    // ssh ends its ProxyCommand with SIGHUP. Dying on the spot would leave the relay waiting for a resume.
    signals_.async_wait([&stream](const error_code& error, int /*signal*/) { stream.hung_up |= !error; });
    channel_.outgoing.push(stream.unanswered);
    if (stream.ssh) handshake_.from_client(stream.unanswered);
}

LocalEnd::~LocalEnd() {
    // A read that has completed must still reach the stream, for the next tunnel.
    error_code ignored;
    input_.cancel(ignored);
    output_.cancel(ignored);
    try {
        io_.restart();
        io_.poll();
    } catch (const std::exception&) {
        stream_.committed = true;
    }
    // Asio makes them non-blocking, and they may be a shell's terminal.
    ::fcntl(input_.native_handle(), F_SETFL, input_flags_);
    ::fcntl(output_.native_handle(), F_SETFL, output_flags_);
}

void LocalEnd::commit() {
    if (std::exchange(stream_.committed, true)) return;
    stream_.unanswered = {};
    settling_.expires_after(Seconds(1));
    settling_.async_wait([this](const error_code& error) {
        if (!error && stream_.on_settled) stream_.on_settled();
    });
    if (stream_.on_silence) watch_silence(Steady::now());
    if (stream_.on_tick) keep_ticking();
}

void LocalEnd::keep_ticking() {
    ticker_.expires_after(stream_.tick);
    ticker_.async_wait([this](const error_code& error) {
        if (error) return;
        stream_.on_tick();
        keep_ticking();
    });
}

void LocalEnd::connected() {
    if (!stream_.ssh) commit();
}

// In slices, each of which counts once however late it ends. So time in which this machine slept is no silence.
void LocalEnd::watch_silence(Steady::time_point from, int silent_slices) {
    constexpr int slices = 8;
    silence_.expires_at(from + Milliseconds(stream_.silence_limit) / slices);
    silence_.async_wait([this, from, silent_slices](const error_code& error) {
        if (error) return;
        if (last_heard_ > from) return watch_silence(last_heard_);
        if (silent_slices + 1 == slices) stream_.on_silence();
        watch_silence(Steady::now(), (silent_slices + 1) % slices);
    });
}

void LocalEnd::report_stage() {
    if (std::exchange(stage_, handshake_.stage()) != handshake_.stage() && stream_.on_stage) stream_.on_stage(stage_);
}

bool LocalEnd::has_output() const {
    const auto bytes = channel_.incoming.peek(0);
    return !bytes.empty() && !stream_.hung_up && (stream_.committed || !stream_.ssh || !may_be_a_drop(bytes));
}

void LocalEnd::start_read() {
    reading_ = true;
    input_.async_read_some(boost::asio::buffer(block_), [this](const error_code& error, std::size_t count) {
        reading_ = false;
        stream_.input_ended = error && error != boost::asio::error::operation_aborted;
        last_moved_ = Steady::now();
        const std::string_view bytes(block_.data(), count);
        if (!stream_.committed) stream_.unanswered += bytes;
        if (stream_.ssh) handshake_.from_client(bytes);
        report_stage();
        channel_.outgoing.push(bytes);
    });
}

void LocalEnd::start_write() {
    commit();
    const auto bytes = channel_.incoming.peek(0);
    // ssh may exit on what it is about to read, so the stage goes first.
    if (stream_.ssh) handshake_.from_server(bytes.substr(std::min(observed_, bytes.size())));
    observed_ = std::max(observed_, bytes.size());
    report_stage();
    writing_ = true;
    output_.async_write_some(boost::asio::buffer(bytes), [this](const error_code& error, std::size_t count) {
        writing_ = false;
        stream_.hung_up |= error && error != boost::asio::error::operation_aborted;
        last_moved_ = last_heard_ = Steady::now();
        observed_ -= count;
        channel_.incoming.drop(count);
    });
}

void LocalEnd::advance() {
    const bool may_hold_more = stream_.committed || stream_.unanswered.size() < block_size;
    if (!reading_ && !stream_.input_ended && may_hold_more && channel_.outgoing.room() >= block_size) start_read();
    if (!writing_ && has_output()) start_write();
}

void LocalEnd::deliver_rest() {
    while (has_output()) {
        advance();
        io_.run_one();
    }
}

Error turned_away() {
    return {"the VM closed the connection before sshd's greeting",
            "Check that sshd is on that port, and look in its log for MaxStartups or PerSourcePenalties",
            Fault::turned_away};
}

}  // namespace iapssh::tunnel

#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <vector>

#include "iapssh/tunnel/channel.hpp"
#include "iapssh/tunnel/tunnel.hpp"

namespace iapssh::tunnel {

// Moves bytes between a stream's descriptors and one tunnel, as far as that has room or output.
class LocalEnd {
public:
    static constexpr std::size_t block_size = std::size_t{64} << 10;

    // The channel must have room for two blocks.
    LocalEnd(boost::asio::io_context& io, Channel& channel, Stream& stream);
    LocalEnd(const LocalEnd&) = delete;
    LocalEnd& operator=(const LocalEnd&) = delete;
    ~LocalEnd();

    // Starts the reads and writes that are possible now.
    void advance();
    // For a tunnel that has reached the VM. An SSH stream is committed only by sshd's greeting.
    void connected();
    // Returns once the client has all that came from the VM.
    void deliver_rest();

    // An SSH client's end of input is held back until the greeting, or no tunnel would ever be seen to work.
    [[nodiscard]] bool input_ended() const { return stream_.input_ended && (stream_.committed || !stream_.ssh); }
    [[nodiscard]] Steady::duration quiet_for() const { return Steady::now() - last_moved_; }

private:
    void commit();
    void start_read();
    void start_write();
    void report_stage();
    void keep_ticking();
    void watch_silence(Steady::time_point from, int silent_slices = 0);
    [[nodiscard]] bool has_output() const;

    boost::asio::io_context& io_;
    Channel& channel_;
    Stream& stream_;
    int input_flags_;
    int output_flags_;
    boost::asio::posix::stream_descriptor input_;
    boost::asio::posix::stream_descriptor output_;
    boost::asio::signal_set signals_;
    boost::asio::steady_timer settling_;
    boost::asio::steady_timer silence_;
    boost::asio::steady_timer ticker_;
    std::vector<char> block_;
    Handshake handshake_;
    std::size_t observed_ = 0;  // how much of the channel's output the handshake has seen
    Stage stage_ = Stage::none;
    Steady::time_point last_moved_ = Steady::now();
    Steady::time_point last_heard_ = Steady::now();
    bool reading_ = false;
    bool writing_ = false;
};

// What an sshd beyond its MaxStartups looks like.
Error turned_away();

}  // namespace iapssh::tunnel

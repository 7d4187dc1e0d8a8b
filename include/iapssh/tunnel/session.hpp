#pragma once

#include "iapssh/tunnel/channel.hpp"
#include "iapssh/tunnel/frame.hpp"

namespace iapssh::tunnel {

inline constexpr std::size_t send_window = std::size_t{1} << 20;
// More than the relay sends without an ack, so that reading never has to stop: its acks come on the same link.
inline constexpr std::size_t receive_window = std::size_t{7} << 18;
inline constexpr std::size_t ack_interval = std::size_t{32} << 10;

// One byte stream across any number of links. Messages and local bytes go in, messages and local bytes come out.
// Outgoing bytes stay until the relay confirms them. Incoming ones are acknowledged only once the local end has dropped
// them, which is how a slow reader slows the VM.
class Session : public Channel {
public:
    Session() : Channel{ByteQueue(send_window), ByteQueue(receive_window)} {}

    [[nodiscard]] bool can_receive() const { return incoming.room() >= max_data; }
    // Needs can_receive(). Throws if the relay breaks the protocol.
    void receive(std::string_view message);
    // Fills `message` with the next one to send, if there is one.
    bool next_message(std::string& message);
    // Has the next message acknowledge even less than ack_interval.
    void flush_ack() { flush_ack_ = owes_ack(); }
    // Forgets the link. Returns the count of received bytes with which to ask for the next one.
    std::uint64_t suspend();

    [[nodiscard]] bool is_open() const { return open_; }
    // Empty until the relay has connected.
    [[nodiscard]] const std::string& id() const { return id_; }
    // How many bytes have got through, in either direction.
    [[nodiscard]] std::uint64_t progress() const { return confirmed_ + received_; }
    [[nodiscard]] bool owes_ack() const { return delivered_count() > reported_; }
    [[nodiscard]] bool all_sent() const { return sent_ == confirmed_ + outgoing.size(); }
    [[nodiscard]] bool all_confirmed() const { return outgoing.size() == 0; }

private:
    void confirm(std::uint64_t count);
    [[nodiscard]] std::uint64_t delivered_count() const { return received_ - incoming.size(); }

    std::string id_;
    bool open_ = false;
    bool flush_ack_ = false;
    // Positions in the two streams.
    std::uint64_t confirmed_ = 0;
    std::uint64_t sent_ = 0;       // on this link
    std::uint64_t ever_sent_ = 0;  // on any link
    std::uint64_t received_ = 0;
    std::uint64_t reported_ = 0;
};

}  // namespace iapssh::tunnel

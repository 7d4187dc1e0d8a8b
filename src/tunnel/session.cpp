#include "iapssh/tunnel/session.hpp"

#include "iapssh/base/error.hpp"

namespace iapssh::tunnel {
namespace {

void require(bool holds, const char* otherwise) {
    if (!holds) throw Error(std::string("the relay ") + otherwise, "Use tunnel = gcloud", Fault::unsupported);
}

}  // namespace

void Session::receive(std::string_view message) {
    const Frame frame = decode(message);
    switch (frame.tag) {
        case Tag::connected:
            require(id_.empty() && !frame.bytes.empty(), "connected twice, or without a stream id");
            id_ = frame.bytes;
            open_ = true;
            break;
        case Tag::reconnected:
            require(!open_ && !id_.empty(), "reconnected unasked");
            confirm(frame.count);
            sent_ = confirmed_;
            open_ = true;
            break;
        case Tag::data:
            require(open_, "sent data before it connected");
            incoming.push(frame.bytes);
            received_ += frame.bytes.size();
            break;
        case Tag::ack:
            require(open_, "sent an ack before it connected");
            confirm(frame.count);
            break;
        case Tag::unknown:
            break;
    }
}

void Session::confirm(std::uint64_t count) {
    require(count >= confirmed_ && count <= ever_sent_, "acknowledged an impossible number of bytes");
    outgoing.drop(count - confirmed_);
    confirmed_ = count;
    sent_ = std::max(sent_, count);
}

bool Session::next_message(std::string& message) {
    if (!open_) return false;
    if (flush_ack_ || delivered_count() >= reported_ + ack_interval) {
        flush_ack_ = false;
        reported_ = delivered_count();
        encode_ack(reported_, message);
        return true;
    }
    if (all_sent()) return false;
    const auto payload = outgoing.peek(sent_ - confirmed_).substr(0, ByteQueue::frame_payload);
    encode_data(payload, message);
    sent_ += payload.size();
    ever_sent_ = std::max(ever_sent_, sent_);
    return true;
}

std::uint64_t Session::suspend() {
    open_ = false;
    flush_ack_ = false;
    reported_ = received_;
    return received_;
}

}  // namespace iapssh::tunnel

#pragma once

#include <memory>

#include "iapssh/net/http.hpp"

namespace boost::asio {
class io_context;
}

namespace iapssh::net {

// One WebSocket. Nothing blocks: the owner runs the io_context and looks again.
class Link {
public:
    struct Closed {
        int code;
        std::string reason;
    };
    static constexpr int lost = 1006;  // it broke without a close frame
    static constexpr int message_too_big = 1009;

    virtual ~Link() = default;
    // A message that has arrived, valid until the next call. Otherwise makes sure that one is being read.
    virtual std::optional<std::string_view> read() = 0;
    // The buffer for the next message; null while the last one is being written.
    virtual std::string* write_buffer() = 0;
    virtual void write() = 0;
    [[nodiscard]] virtual const std::optional<Closed>& closed() const = 0;
    // Runs the io_context for the closing handshake, and tells whether the peer answered in time.
    virtual bool close(Milliseconds patience) = 0;
};

struct Upgrade {
    int status = 0;
    std::string subprotocol{};
    std::unique_ptr<Link> link{};  // null when the server did not upgrade
};

// Runs `io` until the handshake has ended.
Upgrade open_link(boost::asio::io_context& io, const Request& request, const Deadline& deadline);

}  // namespace iapssh::net

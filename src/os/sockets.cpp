#include "iapssh/os/sockets.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>

#include "iapssh/base/error.hpp"
#include "iapssh/base/text.hpp"

namespace iapssh::os {
namespace {

// 0, or the errno. Every call comes here, so it sets up no io_context.
int try_connect(const std::string& path, int type) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    if (path.size() >= sizeof address.sun_path) return ENAMETOOLONG;
    path.copy(address.sun_path, path.size());
    const Descriptor socket = close_on_exec(::socket(AF_UNIX, type, 0));
    ::fcntl(socket.get(), F_SETFL, O_NONBLOCK);
    return ::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

}  // namespace

bool socket_answers(const std::string& path) {
    const int result = try_connect(path, SOCK_STREAM);
    return result == 0 || result == EAGAIN;  // a listener with a full queue
}

bool socket_is_live(const std::string& path) {
    // The kernel compares types only if the file still has a socket behind it.
    return try_connect(path, SOCK_DGRAM) == EPROTOTYPE;
}

Descriptor send_to(const std::string& path, std::string_view bytes) try {
    std::signal(SIGPIPE, SIG_IGN);
    boost::asio::io_context io;
    boost::asio::local::stream_protocol::socket socket(io);
    socket.connect(path);
    Descriptor connected = close_on_exec(socket.release());
    return write_all(connected.get(), bytes) ? std::move(connected) : Descriptor();
} catch (const boost::system::system_error&) {
    return {};
}

void send_descriptor(int socket, int descriptor) {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, 64> room{};
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = room.data();
    message.msg_controllen = CMSG_SPACE(sizeof descriptor);
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    *rights = {.cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    ::sendmsg(socket, &message, 0);
}

std::string canonical_address(const std::string& text) {
    for (const int family : {AF_INET, AF_INET6}) {
        in6_addr bytes{};
        std::array<char, INET6_ADDRSTRLEN> spelled{};
        if (::inet_pton(family, text.c_str(), &bytes) == 1) {
            return ::inet_ntop(family, &bytes, spelled.data(), spelled.size());
        }
    }
    return {};
}

bool is_loopback(const std::string& host) {
    const std::string address = canonical_address(host);
    return address.starts_with("127.") || address == "::1" ||
           has_word({"localhost", "localhost.localdomain", "ip6-localhost", "0.0.0.0", "0"}, lower(host));
}

Listener listen_on_loopback(int port) try {
    using boost::asio::ip::tcp;
    boost::asio::io_context io;
    tcp::acceptor acceptor(io, {boost::asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)});
    acceptor.set_option(tcp::no_delay(true));
    const int taken = acceptor.local_endpoint().port();
    return {close_on_exec(acceptor.release()), taken};
} catch (const boost::system::system_error& error) {
    throw Error("cannot listen on 127.0.0.1:" + std::to_string(port) + ": " + error.code().message(),
                "Choose another local port, as LOCAL:PORT");
}

Listener listen_at(const std::string& path) try {
    using boost::asio::local::stream_protocol;
    boost::asio::io_context io;
    return {close_on_exec(stream_protocol::acceptor(io, stream_protocol::endpoint(path)).release()), 0};
} catch (const boost::system::system_error& error) {
    throw Error("cannot make " + path + ": " + error.code().message(), "");
}

Client accept_client(const std::vector<int>& listeners) {
    std::vector<pollfd> watched;
    watched.reserve(listeners.size());
    for (const int listener : listeners) watched.push_back({listener, POLLIN, 0});
    for (;;) {
        if (::poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) {
            throw errno_error("wait for a connection");
        }
        for (std::size_t index = 0; index < watched.size(); ++index) {
            const auto events = std::exchange(watched[index].revents, 0);
            if (events == 0) continue;
            if ((events & POLLHUP) != 0) return {{}, index};
            Descriptor client = close_on_exec(::accept(watched[index].fd, nullptr, nullptr));
            if (client) return {std::move(client), index};
            if (errno != EINTR && errno != ECONNABORTED) throw errno_error("accept a connection");
        }
    }
}

}  // namespace iapssh::os

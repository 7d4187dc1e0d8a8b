#include "iapssh/session/mux.hpp"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "iapssh/os/sockets.hpp"

namespace iapssh::session {
namespace {

constexpr std::uint32_t hello = 1;
constexpr std::uint32_t version = 4;
constexpr std::uint32_t alive_check = 0x10000004;
constexpr std::uint32_t new_stdio_forward = 0x10000008;
constexpr std::uint32_t alive = 0x80000005;
constexpr std::uint32_t session_opened = 0x80000006;

std::string number(std::size_t value) {
    const std::uint32_t bytes = htonl(static_cast<std::uint32_t>(value));
    return {reinterpret_cast<const char*>(&bytes), sizeof bytes};
}

std::string with_length(const std::string& text) {
    return number(text.size()) + text;
}

os::Descriptor request(const Socket& socket, std::uint32_t type, const std::string& arguments = "") {
    return os::send_to(socket.path(), with_length(number(hello) + number(version)) +
                                          with_length(number(type) + number(0) + arguments));
}

// The first numbers of the next message: its type, the request's id and a result. Zeros if none comes.
std::array<std::uint32_t, 3> receive(const os::Descriptor& master, int lifeline, int milliseconds) {
    std::array<pollfd, 2> watched = {{{master.get(), POLLIN, 0}, {lifeline, POLLIN, 0}}};
    while (master && ::poll(watched.data(), watched.size(), milliseconds) < 0 && errno == EINTR) {
    }
    std::uint32_t length = 0;
    std::array<std::uint32_t, 1024> body{};
    const auto take = [&](void* bytes, std::size_t size) {
        return ::recv(master.get(), bytes, size, MSG_WAITALL) == static_cast<ssize_t>(size);
    };
    const bool came = watched[0].revents != 0 && take(&length, sizeof length) &&
                      take(body.data(), std::min<std::size_t>(ntohl(length), sizeof body));
    if (!came) return {};
    return {ntohl(body[0]), ntohl(body[1]), ntohl(body[2])};
}

std::array<std::uint32_t, 3> answer_of(const os::Descriptor& master, int lifeline, int milliseconds) {
    if (receive(master, lifeline, milliseconds)[0] != hello) return {};
    return receive(master, lifeline, milliseconds);
}

}  // namespace

std::optional<os::Process> process_of_master(const Socket& socket) {
    const auto [type, id, process] = answer_of(request(socket, alive_check), -1, 1000);
    return type == alive ? os::inspect_process(static_cast<int>(process)) : std::nullopt;
}

Carried carry_through_master(const Socket& socket, int client, const std::string& host, int port, int lifeline) {
    const os::Descriptor master = request(socket, new_stdio_forward,
                                          with_length("") + with_length(host) + number(static_cast<std::size_t>(port)));
    os::send_descriptor(master.get(), client);  // as its stdin
    os::send_descriptor(master.get(), client);  // and stdout
    const std::uint32_t type = answer_of(master, lifeline, -1)[0];
    if (type != session_opened) return type == 0 ? Carried::nothing : Carried::refused;
    // The master hangs up when the channel ends, and ends the channel when we hang up.
    receive(master, lifeline, -1);
    return Carried::whole;
}

}  // namespace iapssh::session

#pragma once

#include <string>
#include <vector>

#include "iapssh/os/descriptor.hpp"

namespace iapssh::os {

// Whether something accepts connections on a Unix socket. The file alone proves nothing.
bool socket_answers(const std::string& path);
// Whether a process holds the stream socket at the path. That process notices nothing.
bool socket_is_live(const std::string& path);

// Connects to a Unix socket and writes to it. No descriptor if that fails.
Descriptor send_to(const std::string& path, std::string_view bytes);
// With one byte. A failure shows in the answer that does not come.
void send_descriptor(int socket, int descriptor);

// The usual spelling of an IPv4 or IPv6 address; empty for other text.
std::string canonical_address(const std::string& text);
inline bool is_address(const std::string& text) {
    return !canonical_address(text).empty();
}

// Whether the name or address stands for the machine on which it is used.
bool is_loopback(const std::string& host);

struct Listener {
    Descriptor socket;
    int port;
};

// Listens on 127.0.0.1. Port 0 takes a free one.
Listener listen_on_loopback(int port);
// Listens on a Unix socket, as port 0.
Listener listen_at(const std::string& path);

struct Client {
    Descriptor socket;
    std::size_t listener;  // its index
};

// Waits for the next client of any of them. A pipe may be among them: its end comes as a client without a socket.
Client accept_client(const std::vector<int>& listeners);

}  // namespace iapssh::os

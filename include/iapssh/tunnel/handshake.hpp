#pragma once

#include <string>

namespace iapssh::tunnel {

// How far an SSH connection has come.
enum class Stage { none, greeted, host_key_offered, host_key_accepted };

// Follows the opening of an SSH connection, which is plain text (RFC 4253). ssh exits 255 whatever went wrong, and
// this tells a VM that was never reached from a host key that ssh refused, and that from a login that sshd refused.
class Handshake {
public:
    void from_client(std::string_view bytes) { client_.read(bytes); }
    void from_server(std::string_view bytes) { server_.read(bytes); }
    [[nodiscard]] Stage stage() const;

private:
    struct Direction {
        void read(std::string_view bytes);

        std::string pending{};
        bool spoke = false;
        bool sent_version = false;
        bool sent_exchange = false;  // a message of the key exchange proper
        bool sent_new_keys = false;
        bool readable = true;
    };

    Direction client_;
    Direction server_;
};

// Whether this is all, so far, of what sshd says before it drops a connection beyond MaxStartups.
bool may_be_a_drop(std::string_view heard);

}  // namespace iapssh::tunnel

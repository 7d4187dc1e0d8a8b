#include "iapssh/tunnel/handshake.hpp"

#include <algorithm>
#include <array>

namespace iapssh::tunnel {
namespace {

constexpr std::size_t largest_packet = std::size_t{256} << 10;
constexpr unsigned char new_keys = 21;
constexpr unsigned char first_of_exchange = 30;

}  // namespace

void Handshake::Direction::read(std::string_view bytes) {
    if (!readable) return;
    spoke = spoke || !bytes.empty();
    pending += bytes;
    for (auto end = pending.find('\n'); !sent_version && end != std::string::npos; end = pending.find('\n')) {
        sent_version = pending.starts_with("SSH-");
        pending.erase(0, end + 1);
    }
    // A packet is its length in four bytes, the length of its padding, its type, and the rest.
    while (sent_version && !sent_new_keys && pending.size() >= 6) {
        std::size_t length = 0;
        for (const char byte : pending.substr(0, 4)) length = length << 8U | static_cast<unsigned char>(byte);
        if (pending.size() < 4 + length) break;
        const auto type = static_cast<unsigned char>(pending[5]);
        sent_new_keys = type == new_keys;
        sent_exchange = sent_exchange || type >= first_of_exchange;
        pending.erase(0, 4 + length);
    }
    readable = !sent_new_keys && pending.size() <= largest_packet;
}

Stage Handshake::stage() const {
    // A client sends NEWKEYS only once it has verified the host key, which comes in the server's part of the exchange.
    if (client_.sent_new_keys) return Stage::host_key_accepted;
    if (server_.sent_exchange) return Stage::host_key_offered;
    return server_.spoke ? Stage::greeted : Stage::none;
}

bool may_be_a_drop(std::string_view heard) {
    // A reset may cut the notice short, or lose all of it.
    constexpr std::array<std::string_view, 2> notices = {"Exceeded MaxStartups\r\n", "Not allowed at this time\r\n"};
    return std::any_of(notices.begin(), notices.end(), [&](auto notice) { return notice.starts_with(heard); });
}

}  // namespace iapssh::tunnel

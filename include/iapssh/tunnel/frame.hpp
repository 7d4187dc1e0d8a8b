#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The relay's wire format: one frame per WebSocket message, big-endian, a 16-bit tag first.
namespace iapssh::tunnel {

inline constexpr std::size_t max_data = 16384;

enum class Tag : std::uint16_t { unknown = 0, connected = 1, reconnected = 2, data = 4, ack = 7 };

struct Frame {
    Tag tag = Tag::unknown;
    std::string_view bytes{};  // connected: the stream's id; data: the payload. Points into the message.
    std::uint64_t count = 0;   // reconnected, ack: how many bytes the relay has received
};

// Throws on a truncated or oversized frame.
Frame decode(std::string_view message);
// These replace the content of `message`, whose storage is reused.
void encode_data(std::string_view payload, std::string& message);
void encode_ack(std::uint64_t count, std::string& message);

}  // namespace iapssh::tunnel

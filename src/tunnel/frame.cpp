#include "iapssh/tunnel/frame.hpp"

#include "iapssh/base/error.hpp"

namespace iapssh::tunnel {
namespace {

Error malformed(const std::string& what) {
    return {"the relay sent " + what, "Use tunnel = gcloud", Fault::unsupported};
}

std::string_view take(std::string_view& message, std::size_t size) {
    if (message.size() < size) throw malformed("a truncated frame");
    const auto taken = message.substr(0, size);
    message.remove_prefix(size);
    return taken;
}

std::uint64_t take_number(std::string_view& message, std::size_t size) {
    std::uint64_t number = 0;
    for (const char byte : take(message, size)) number = number << 8U | static_cast<unsigned char>(byte);
    return number;
}

void put_number(std::uint64_t number, unsigned size, std::string& message) {
    while (size-- > 0) message += static_cast<char>(number >> (8U * size) & 0xffU);
}

}  // namespace

Frame decode(std::string_view message) {
    const auto tag = static_cast<Tag>(take_number(message, 2));
    switch (tag) {
        case Tag::connected:
        case Tag::data: {
            const auto length = take_number(message, 4);
            if (length > max_data) throw malformed("an oversized frame");
            return {.tag = tag, .bytes = take(message, length)};
        }
        case Tag::reconnected:
        case Tag::ack:
            return {.tag = tag, .count = take_number(message, 8)};
        default:
            return {};
    }
}

void encode_data(std::string_view payload, std::string& message) {
    message.clear();
    put_number(static_cast<std::uint16_t>(Tag::data), 2, message);
    put_number(payload.size(), 4, message);
    message += payload;
}

void encode_ack(std::uint64_t count, std::string& message) {
    message.clear();
    put_number(static_cast<std::uint16_t>(Tag::ack), 2, message);
    put_number(count, 8, message);
}

}  // namespace iapssh::tunnel

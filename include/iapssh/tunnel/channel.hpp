#pragma once

#include <string_view>

namespace iapssh::tunnel {

// A tunnel's buffers, as its local end sees them.
class Channel {
public:
    virtual ~Channel() = default;
    [[nodiscard]] virtual std::size_t room() const = 0;
    // Needs room() for all of them.
    virtual void send(std::string_view bytes) = 0;
    // What has come from the VM. It stays in place until it is delivered.
    [[nodiscard]] virtual std::string_view output() const = 0;
    virtual void delivered(std::size_t count) = 0;
};

}  // namespace iapssh::tunnel

#pragma once

#include "iapssh/tunnel/byte_queue.hpp"

namespace iapssh::tunnel {

// A tunnel's buffers, which its local end fills and empties.
struct Channel {
    ByteQueue outgoing;
    ByteQueue incoming;
};

}  // namespace iapssh::tunnel

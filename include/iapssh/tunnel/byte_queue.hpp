#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <string_view>

namespace iapssh::tunnel {

// A bounded queue that holds only as much memory as it holds bytes, where a ring would touch all of its capacity.
// Bytes stay in place until they are dropped.
class ByteQueue {
public:
    explicit ByteQueue(std::size_t capacity) : capacity_(capacity) {}

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t room() const { return capacity_ - size_; }

    // Needs room() for all of them.
    void push(std::string_view bytes) {
        while (!bytes.empty()) {
            const std::size_t end = start_ + size_;
            if (end == blocks_.size() * block_size) blocks_.emplace_back();
            const std::size_t count = bytes.copy(&blocks_.back()[end % block_size], block_size - end % block_size);
            bytes.remove_prefix(count);
            size_ += count;
        }
    }

    // From `offset` on, as many as lie side by side.
    [[nodiscard]] std::string_view peek(std::size_t offset) const {
        if (offset == size_) return {};
        const std::size_t at = start_ + offset;
        return {&blocks_[at / block_size][at % block_size], std::min(size_ - offset, block_size - at % block_size)};
    }

    void drop(std::size_t count) {
        size_ -= count;
        for (start_ += count; start_ >= block_size; start_ -= block_size) blocks_.pop_front();
    }

private:
    static constexpr std::size_t block_size = std::size_t{64} << 10;

    std::deque<std::array<char, block_size>> blocks_;
    std::size_t capacity_;
    std::size_t start_ = 0;  // within the first block
    std::size_t size_ = 0;
};

}  // namespace iapssh::tunnel

#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

namespace iapssh::tunnel {

// A bounded queue that holds little more memory than it holds bytes, where a ring would touch all of its capacity.
// Bytes stay in place until they are dropped.
class ByteQueue {
public:
    // With the frame's header and WebSocket's, this fills one TLS record exactly. A full frame would take two.
    static constexpr std::size_t frame_payload = 16384 - 6 - 8;

    explicit ByteQueue(std::size_t capacity) : capacity_(capacity) {}

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::size_t room() const { return capacity_ - size_; }

    // Needs room() for all of them.
    void push(std::string_view bytes) {
        while (!bytes.empty()) {
            const std::size_t end = start_ + size_;
            if (end == blocks_.size() * block_size) blocks_.push_back(take_block());
            const std::size_t count =
                bytes.copy(blocks_.back()->data() + end % block_size, block_size - end % block_size);
            bytes.remove_prefix(count);
            size_ += count;
        }
    }

    // From `offset` on, as many as lie side by side.
    [[nodiscard]] std::string_view peek(std::size_t offset) const {
        if (offset == size_) return {};
        const std::size_t at = start_ + offset;
        return {blocks_[at / block_size]->data() + at % block_size,
                std::min(size_ - offset, block_size - at % block_size)};
    }

    void drop(std::size_t count) {
        size_ -= count;
        for (start_ += count; start_ >= block_size; start_ -= block_size) {
            if (spare_.size() < most_spare) spare_.push_back(std::move(blocks_.front()));
            blocks_.pop_front();
        }
    }

private:
    static constexpr std::size_t block_size = 4 * frame_payload;  // so that no block ends in a tiny frame
    // Blocks that went back to the system would have to be paged in again.
    static constexpr std::size_t most_spare = 8;
    using Block = std::array<char, block_size>;

    std::unique_ptr<Block> take_block() {
        if (spare_.empty()) return std::make_unique_for_overwrite<Block>();
        auto block = std::move(spare_.back());
        spare_.pop_back();
        return block;
    }

    std::deque<std::unique_ptr<Block>> blocks_;
    std::vector<std::unique_ptr<Block>> spare_;
    std::size_t capacity_;
    std::size_t start_ = 0;  // within the first block
    std::size_t size_ = 0;
};

}  // namespace iapssh::tunnel

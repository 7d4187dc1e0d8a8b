#pragma once

#include <mutex>
#include <optional>
#include <string>

namespace iapssh::cli {

// A file or a pipe that every host reads from its start. It is kept in memory, for the hosts that begin later.
class SharedInput {
public:
    static constexpr std::size_t default_limit = std::size_t{64} << 20;

    // Refuses a file by its size. Reads as long as bytes keep coming, so that a pipe too is mostly refused at once.
    explicit SharedInput(int descriptor, std::size_t limit = default_limit);

    [[nodiscard]] int descriptor() const { return descriptor_; }
    // Some of what follows `offset`. Empty if that has yet to come, and nothing at the end. It never waits.
    std::optional<std::string> after(std::size_t offset);

private:
    void read_more();
    void refuse_beyond_limit(std::size_t size) const;

    int descriptor_;
    std::size_t limit_;
    std::mutex mutex_;
    std::string bytes_;
    bool ended_ = false;
};

}  // namespace iapssh::cli

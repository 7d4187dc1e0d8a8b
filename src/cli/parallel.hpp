#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace iapssh::cli {

// Calls `work` for every index below `count`, several at a time. `work` must not throw.
inline void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
    constexpr std::size_t most_threads = 12;
    std::atomic<std::size_t> next = 0;
    std::vector<std::future<void>> threads;
    while (threads.size() < std::min(count, most_threads)) {
        threads.push_back(std::async(std::launch::async, [&] {
            for (std::size_t index = next++; index < count; index = next++) work(index);
        }));
    }
}

}  // namespace iapssh::cli

#include "cli/run/printer.hpp"

#include <utility>

#include "cli/terminal.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/signals.hpp"

namespace iapssh::cli {

void Printer::put(int stream, std::string text) {
    const std::lock_guard lock(mutex_);
    waiting_ += text.size();
    queue_.emplace_back(stream, std::move(text));
    has_news_.notify_one();
}

void Printer::set_progress(std::string text) {
    const std::lock_guard lock(mutex_);
    progress_ = std::move(text);
}

void Printer::fail(const std::exception& error) {
    // After a signal, such as that of a closed pipe, it is no news.
    if (failed_.exchange(true) || os::caught_signal() != 0) return;
    log::record_error(error.what());
    put(2, std::string("iapssh: ") + error.what() + "\n");
}

void Printer::finish(std::optional<Seconds> patience) {
    std::unique_lock lock(mutex_);
    finished_ = true;
    has_news_.notify_one();
    lock.unlock();
    patience ? static_cast<void>(writing_.wait_for(*patience)) : writing_.wait();
}

void Printer::write_all() {
    const auto long_from = Steady::now() + Seconds(2);
    std::string shown;
    for (;;) {
        std::unique_lock lock(mutex_);
        // The pause lets a filter such as grep print its lines first.
        const bool is_idle = !has_news_.wait_for(lock, Milliseconds(100), [&] { return finished_ || !queue_.empty(); });
        const std::string progress = is_idle && Steady::now() > long_from ? progress_ : "";
        const auto pieces = std::exchange(queue_, {});
        lock.unlock();

        if (std::exchange(shown, progress) != progress) show_progress(progress);
        if (!is_idle && pieces.empty()) return;
        for (const auto& [stream, text] : pieces) {
            try {
                stream == 1 ? print(text) : print_error(text);
            } catch (const Error& error) {
                fail(error);
            }
            waiting_ -= text.size();
        }
    }
}

}  // namespace iapssh::cli

#include "iapssh/os/signals.hpp"

#include <atomic>
#include <csignal>

#include "iapssh/base/clock.hpp"

namespace iapssh::os {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<Steady::time_point> first_came{Steady::time_point::max()};
std::atomic<bool> repeated = false;

void note(int signal) {
    if (int none = 0; first_signal.compare_exchange_strong(none, signal)) first_came = Steady::now();
    if (signal == SIGINT && Steady::now() - Seconds(1) > first_came.load()) repeated = true;
}

void handle_with(void (*handler)(int)) {
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM}) {
        if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
}

}  // namespace

void catch_signals() {
    handle_with(note);
}

int caught_signal() {
    return first_signal;
}

bool is_signal_repeated() {
    return repeated;
}

int release_signals() {
    handle_with(SIG_DFL);
    return first_signal;
}

}  // namespace iapssh::os

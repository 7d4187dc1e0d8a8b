#include "iapssh/os/processes.hpp"

#include <unistd.h>

#include <csignal>

#include "iapssh/base/error.hpp"

namespace iapssh::os {

int own_id() {
    return ::getpid();
}

int parent_id() {
    return ::getppid();
}

void fork_worker(const std::function<int()>& work) {
    std::signal(SIGCHLD, SIG_IGN);
    const pid_t child = ::fork();
    if (child < 0) throw errno_error("start a process");
    if (child > 0) return;
    std::signal(SIGCHLD, SIG_DFL);
    end_with_parent();
    ::_exit(work());
}

}  // namespace iapssh::os

#include "iapssh/os/processes.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fcntl.h>
#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>

#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::os {

int own_id() {
    return ::getpid();
}

int parent_id() {
    return ::getppid();
}

Background::Background() {
    Pipe pipe = make_pipe();
    std::signal(SIGCHLD, SIG_DFL);
    const pid_t child = ::fork();
    if (child < 0) throw errno_error("start a process");
    if (child > 0) {
        pipe.write.close();
        int status = 0;
        if (read_some(pipe.read.get()).empty()) ::waitpid(child, &status, 0);
        ::_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    }
    to_parent_ = std::move(pipe.write);
    // The caller may be waiting for the end of any pipe or lock that it has passed on.
    const Descriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const auto& name : list_folder("/dev/fd")) {
        const auto number = static_cast<int>(parse_count(name).value_or(0));
        if (number > 2 && ::fcntl(number, F_GETFD) == 0) ::dup2(nothing.get(), number);
    }
}

void Background::detach() {
    ::setsid();
    const Descriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    ::dup2(nothing.get(), 0);
    ::dup2(nothing.get(), 1);
    if (struct stat file{}; ::fstat(2, &file) != 0 || !S_ISREG(file.st_mode)) ::dup2(nothing.get(), 2);
    std::signal(SIGPIPE, SIG_IGN);
    if (!write_all(to_parent_.get(), ".")) throw errno_error("reach the process that was started");
}

void allow_open_files(std::size_t count) {
    if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = std::clamp<rlim_t>(count, limit.rlim_cur, limit.rlim_max);
        ::setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool is_running(int id, const std::string& started) {
    const auto process = inspect_process(id);
    return process && process->started == started;
}

void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t at_once) {
    const std::size_t size = std::clamp<std::size_t>(count, 1, at_once);
    // A job has pipes, sockets and locks, and macOS starts a process with room for 256 in all.
    allow_open_files(64 + 24 * size);
    boost::asio::thread_pool threads(size);
    for (std::size_t index = 0; index < count; ++index) boost::asio::post(threads, [&work, index] { work(index); });
    threads.join();
}

}  // namespace iapssh::os

#include "iapssh/os/processes.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <fcntl.h>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <csignal>

#include "iapssh/base/clock.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::os {
namespace {

pid_t fork_into(const std::function<int()>& work) {
    const pid_t child = ::fork();
    if (child < 0) throw errno_error("start a process");
    if (child > 0) return child;
    std::signal(SIGCHLD, SIG_DFL);
    end_with_parent(false);
    ::_exit(work());
}

}  // namespace

int own_id() {
    return ::getpid();
}

int parent_id() {
    return ::getppid();
}

void fork_worker(const std::function<int()>& work) {
    std::signal(SIGCHLD, SIG_IGN);
    fork_into(work);
}

bool is_running(int id, const std::string& started) {
    const auto process = inspect_process(id);
    return process && process->started == started;
}

bool write_to_stderr_of(int id, std::string_view text) {
    std::signal(SIGPIPE, SIG_IGN);
    Descriptor stream = share_stderr_of(id);
    if (const std::string path = stderr_of(id); !stream && !file_info(path).value_or(FileInfo{}).regular) {
        stream = Descriptor(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    }
    return stream && write_all(stream.get(), text);
}

void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t at_once) {
    const std::size_t size = std::clamp<std::size_t>(count, 1, at_once);
    // A job has pipes, sockets and locks, and macOS starts a process with room for 256 in all.
    if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = std::clamp<rlim_t>(64 + 16 * size, limit.rlim_cur, limit.rlim_max);
        ::setrlimit(RLIMIT_NOFILE, &limit);
    }
    boost::asio::thread_pool threads(size);
    for (std::size_t index = 0; index < count; ++index) boost::asio::post(threads, [&work, index] { work(index); });
    threads.join();
}

}  // namespace iapssh::os

#include "iapssh/os/processes.hpp"

#include <sys/wait.h>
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

void write_to_stderr_after(const Process& process, std::string_view text) {
    const std::string path = stderr_of(process.id);
    if (!file_info(path).value_or(FileInfo{}).regular) return;
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file || ::fork() != 0) return;
    ::setsid();
    // Our caller waits for its pipes to close, and others for our locks.
    for (int number = 0; number < 1024; ++number) {
        if (number != file.get()) ::close(number);
    }
    while (is_running(process.id, process.started)) Clock().sleep(Milliseconds(20));
    ::_exit(write_all(file.get(), text) ? 0 : 1);
}

void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
    boost::asio::thread_pool threads(std::clamp<std::size_t>(count, 1, 12));
    for (std::size_t index = 0; index < count; ++index) boost::asio::post(threads, [&work, index] { work(index); });
    threads.join();
}

void Workers::start(const std::function<int()>& work) {
    ids_.push_back(fork_into(work));
}

std::vector<int> Workers::collect() {
    std::vector<int> statuses;
    std::erase_if(ids_, [&](int id) {
        int status = 0;
        if (::waitpid(id, &status, WNOHANG) == 0) return false;
        statuses.push_back(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
        return true;
    });
    if (statuses.empty()) Clock().sleep(Milliseconds(20));
    return statuses;
}

}  // namespace iapssh::os

#include "iapssh/os/jobs.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <list>

#include "iapssh/base/error.hpp"
#include "iapssh/os/descriptor.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::os {
namespace {

struct Running {
    std::size_t job;
    pid_t id;
    std::array<Descriptor, 2> streams;
};

Running start_job(const Jobs& jobs, std::size_t job, Pipe& input) {
    std::array<Pipe, 2> pipes = {make_pipe(), make_pipe()};
    const pid_t id = ::fork();
    if (id < 0) throw errno_error("start a process");
    if (id > 0) return {job, id, {std::move(pipes[0].read), std::move(pipes[1].read)}};
    end_with_parent(false);
    input.write.close();
    const bool ready = ::dup2(input.read.get(), 0) >= 0 && ::dup2(pipes[0].write.get(), 1) >= 0 &&
                       ::dup2(pipes[1].write.get(), 2) >= 0;
    ::_exit(ready ? jobs.start(job) : 255);
}

// Returns whether the job has ended. What it has left running may hold its pipes for long.
bool attend(const Jobs& jobs, Running& running) {
    int status = 0;
    const bool ended = ::waitpid(running.id, &status, WNOHANG) != 0;
    for (int stream = 1; stream <= 2; ++stream) {
        Descriptor& pipe = running.streams.at(static_cast<std::size_t>(stream - 1));
        if (!pipe) continue;
        const bool closed = has_hung_up(pipe.get());
        if (const std::string bytes = drain(pipe.get()); !bytes.empty()) jobs.on_output(running.job, stream, bytes);
        if (closed) pipe.close();
    }
    if (ended) jobs.on_end(running.job, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    return ended;
}

}  // namespace

void run_jobs(const Jobs& jobs) {
    Pipe input = make_pipe();
    std::list<Running> running;
    for (std::size_t next = 0; next < jobs.count || !running.empty();) {
        while (next < jobs.count && running.size() < jobs.at_once) running.push_back(start_job(jobs, next++, input));
        std::vector<pollfd> watched;
        for (const Running& one : running) {
            for (const Descriptor& stream : one.streams) watched.push_back({stream.get(), POLLIN, 0});
        }
        ::poll(watched.data(), watched.size(), 50);
        running.remove_if([&](Running& one) { return attend(jobs, one); });
    }
}

}  // namespace iapssh::os

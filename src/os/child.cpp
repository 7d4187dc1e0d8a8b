#include "iapssh/os/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "iapssh/base/error.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::os {
namespace {

std::vector<char*> pointers_to(Words& words) {
    std::vector<char*> pointers;
    for (auto& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

std::string read_waiting(Descriptor& pipe) {
    if (!pipe) return {};
    const bool may_have_ended = can_be_read(pipe.get());
    std::string bytes = drain(pipe.get());
    if (may_have_ended && bytes.empty()) pipe.close();
    return bytes;
}

}  // namespace

Child::Child(const Command& command, Orphan orphan) : input_(make_pipe()) {
    log_command(command);
    Environment variables = command.variables;
    variables.merge(environment());
    Words assignments;
    for (const auto& [name, value] : variables) assignments.push_back(name + "=" + value);
    Words words = command.argv;
    const std::vector<char*> argv = pointers_to(words);
    const std::vector<char*> envp = pointers_to(assignments);
    const std::string failure = "iapssh: cannot run " + words.front() + "\n";
    Pipe out = make_pipe();
    Pipe err = make_pipe();
    ::fcntl(input_.write.get(), F_SETFL, O_NONBLOCK);

    id_ = ::fork();
    if (id_ < 0) throw errno_error("start a process");
    if (id_ == 0) {
        // Other threads may have held locks, so there is nothing but system calls up to the exec.
        ::setsid();
        if (orphan == Orphan::signalled) end_with_parent(true);
        std::signal(SIGPIPE, SIG_DFL);
        if (::dup2(input_.read.get(), 0) >= 0 && ::dup2(out.write.get(), 1) >= 0 && ::dup2(err.write.get(), 2) >= 0) {
            close_others_on_exec();
            ::execve(argv.front(), argv.data(), envp.data());
        }
        write_all(2, failure);
        ::_exit(127);
    }
    outputs_ = {std::move(out.read), std::move(err.read)};
}

Child::~Child() {
    if (ended_) return;
    // It gets a moment to take leave of the other side, through helpers that must live that long.
    ::kill(id_, SIGTERM);
    hang_up(Seconds(1));
    if (ended_) return;
    ::kill(-id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
}

void Child::hang_up(Milliseconds patience) {
    input_ = {};
    outputs_ = {};
    for (const auto limit = Steady::now() + patience; !ended_ && Steady::now() < limit;) {
        ended_ = ::waitpid(id_, nullptr, WNOHANG) != 0;
        if (!ended_) Clock().sleep(Milliseconds(5));
    }
}

void Child::feed() {
    const auto written = unsent_.empty() ? 0 : ::write(input_.write.get(), unsent_.data(), unsent_.size());
    if (written > 0) unsent_.erase(0, static_cast<std::size_t>(written));
    if (unsent_.empty() && input_ends_) input_.write.close();
}

Child::News Child::wait(int other) {
    const bool feeds = input_.write && (!unsent_.empty() || input_ends_);
    std::array<pollfd, 4> watched = {{{outputs_[0].get(), POLLIN, 0},
                                      {outputs_[1].get(), POLLIN, 0},
                                      {feeds ? input_.write.get() : -1, POLLOUT, 0},
                                      {other, POLLIN, 0}}};
    // The end of both pipes all but always means its own. The limit is for what it leaves behind, holding them.
    ::poll(watched.data(), watched.size(), outputs_[0] || outputs_[1] ? 100 : 1);
    feed();
    int status = 0;
    const auto found = ::waitpid(id_, &status, WNOHANG);
    ended_ = found != 0;
    if (found < 0) throw errno_error("learn how a process ended");
    News news{read_waiting(outputs_[0]), read_waiting(outputs_[1])};
    if (ended_) news.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return news;
}

}  // namespace iapssh::os

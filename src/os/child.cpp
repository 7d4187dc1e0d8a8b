#include "iapssh/os/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "iapssh/base/error.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::os {
namespace {

std::string read_waiting(Descriptor& pipe) {
    if (!pipe) return {};
    const bool may_have_ended = can_be_read(pipe.get());
    std::string bytes = drain(pipe.get());
    if (may_have_ended && bytes.empty()) pipe.close();
    return bytes;
}

}  // namespace

Child::Child(const Command& command) : input_(make_pipe()) {
    Pipe out = make_pipe();
    Pipe err = make_pipe();
    ::fcntl(input_.write.get(), F_SETFL, O_NONBLOCK);
    id_ = start(command, {.input = input_.read.get(), .output = out.write.get(), .error = err.write.get()});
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

Child::News Child::wait(int other, bool reads) {
    const bool feeds = input_.write && (!unsent_.empty() || input_ends_);
    std::array<pollfd, 4> watched = {{{reads ? outputs_[0].get() : -1, POLLIN, 0},
                                      {reads ? outputs_[1].get() : -1, POLLIN, 0},
                                      {feeds ? input_.write.get() : -1, POLLOUT, 0},
                                      {other, POLLIN, 0}}};
    // The end of both pipes all but always means its own. The limit is for what it leaves behind, holding them.
    ::poll(watched.data(), watched.size(), outputs_[0] || outputs_[1] ? 100 : 1);
    feed();
    int status = 0;
    const auto found = ::waitpid(id_, &status, WNOHANG);
    ended_ = found != 0;
    if (found < 0) throw errno_error("learn how a process ended");
    if (!reads && !ended_) return {};
    News news{read_waiting(outputs_[0]), read_waiting(outputs_[1])};
    if (ended_) news.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return news;
}

}  // namespace iapssh::os

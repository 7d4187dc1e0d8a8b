#include "iapssh/os/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace iapssh::os {
namespace {

std::string read_waiting(Descriptor& pipe) {
    if (!pipe || !can_be_read(pipe.get())) return {};
    std::string bytes = drain(pipe.get());
    if (bytes.empty()) pipe.close();
    return bytes;
}

}  // namespace

Child::Child(const Command& command, RunOptions options, Milliseconds grace)
    : input_(make_pipe()), has_session_(!options.keep_terminal), grace_(grace) {
    Pipe out = make_pipe();
    Pipe err = make_pipe();
    ::fcntl(input_.write.get(), F_SETFL, O_NONBLOCK);
    if (options.input < 0) options.input = input_.read.get();
    if (options.output < 0) options.output = out.write.get();
    if (options.error < 0) options.error = err.write.get();
    id_ = start(command, options);
    outputs_ = {std::move(out.read), std::move(err.read)};
    status_ = std::async(std::launch::async, [this] {
        int status = SIGKILL;  // should it never be told
        while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
        }
        end_.write.close();
        return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    });
}

Child::~Child() {
    // It gets a moment to take leave of the other side, through helpers that must live that long.
    if (grace_.count() > 0 && !can_be_read(end())) ::kill(id_, SIGTERM);
    if (!hang_up(grace_)) ::kill(has_session_ ? -id_ : id_, SIGKILL);
}

bool Child::hang_up(Milliseconds patience) {
    input_ = {};
    outputs_ = {};
    return status_.wait_for(patience) == std::future_status::ready;
}

Child::News Child::wait(int other, bool reads) {
    const bool feeds = input_.write && (!unsent_.empty() || input_ends_);
    std::array<pollfd, 5> watched = {{{end(), POLLIN, 0},
                                      {reads ? outputs_[0].get() : -1, POLLIN, 0},
                                      {reads ? outputs_[1].get() : -1, POLLIN, 0},
                                      {feeds ? input_.write.get() : -1, POLLOUT, 0},
                                      {other, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), 100);
    const auto written = unsent_.empty() ? 0 : ::write(input_.write.get(), unsent_.data(), unsent_.size());
    if (written > 0) unsent_.erase(0, static_cast<std::size_t>(written));
    if (unsent_.empty() && input_ends_) input_.write.close();
    const auto status = watched[0].revents != 0 ? std::optional(status_.get()) : std::nullopt;
    return reads || status ? News{read_waiting(outputs_[0]), read_waiting(outputs_[1]), status} : News{};
}

}  // namespace iapssh::os

#include "iapssh/os/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "iapssh/base/error.hpp"

namespace iapssh::os {

void Descriptor::close() {
    if (number_ >= 0) ::close(std::exchange(number_, -1));
}

Descriptor close_on_exec(int number) {
    if (number >= 0) ::fcntl(number, F_SETFD, FD_CLOEXEC);
    return Descriptor(number);
}

void append_from_now_on(int descriptor) {
    struct stat file {};
    if (::fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) && ::lseek(descriptor, 0, SEEK_CUR) == file.st_size) {
        ::fcntl(descriptor, F_SETFL, ::fcntl(descriptor, F_GETFL) | O_APPEND);
    }
}

Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) throw errno_error("make a pipe");
    return {close_on_exec(ends[0]), close_on_exec(ends[1])};
}

std::size_t unread_bytes(int pipe) {
    int count = 0;
    return ::ioctl(pipe, FIONREAD, &count) == 0 ? static_cast<std::size_t>(count) : 0;
}

std::string read_some(int descriptor) {
    std::string bytes(std::size_t{64} << 10, '\0');
    for (;;) {
        const auto count = ::read(descriptor, bytes.data(), bytes.size());
        if (count >= 0) return bytes.substr(0, static_cast<std::size_t>(count));
        if (errno != EINTR && errno != EAGAIN) throw errno_error("read the input");
        can_be_read(descriptor, -1);
    }
}

bool can_be_read(int descriptor, int milliseconds) {
    pollfd watched{descriptor, POLLIN, 0};
    return ::poll(&watched, 1, milliseconds) > 0;
}

std::string drain(int pipe) {
    std::string bytes(unread_bytes(pipe), '\0');
    const auto count = bytes.empty() ? 0 : ::read(pipe, bytes.data(), bytes.size());
    bytes.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
    return bytes;
}

bool has_hung_up(int descriptor) {
    pollfd watched{descriptor, 0, 0};
    return ::poll(&watched, 1, 0) > 0 && (watched.revents & (POLLHUP | POLLERR)) != 0;
}

bool write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const auto written = ::write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR && errno != EAGAIN) return false;
        if (pollfd room{descriptor, POLLOUT, 0}; written < 0) ::poll(&room, 1, -1);
        if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
    return true;
}

bool is_terminal(int descriptor) {
    return ::isatty(descriptor) == 1;
}

void leave_terminal() {
    if (can_prompt()) ::setsid();
}

bool can_prompt() {
    return static_cast<bool>(Descriptor(::open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY)));
}

}  // namespace iapssh::os

#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace iapssh::os {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() { close(); }

    [[nodiscard]] int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    void close();
    // Gives it to a new owner.
    int release() { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

// Keeps a new descriptor from the programs that this one execs.
Descriptor close_on_exec(int number);

// For a file that is being written at its end: keeps it so, even if another process appends to that file.
void append_from_now_on(int descriptor);

struct Pipe {
    Descriptor read;
    Descriptor write;
};

Pipe make_pipe();
// How many bytes are waiting in a pipe.
std::size_t unread_bytes(int pipe);
// The bytes that are waiting in a pipe.
std::string drain(int pipe);
// What one read gives; empty at the end of input.
std::string read_some(int descriptor);
// Whether a read would not block, now or within that many milliseconds.
bool can_be_read(int descriptor, int milliseconds = 0);
// Whether the other end of a pipe or socket has been closed.
bool has_hung_up(int descriptor);
// False, with errno set, if not all was written. It waits even where another program has made the descriptor not to.
bool write_all(int descriptor, std::string_view bytes);
bool is_terminal(int descriptor);
// Whether a child could prompt. Under Ansible stdin may be a terminal when this is false.
bool can_prompt();
// Has this process outlive its terminal.
void leave_terminal();

}  // namespace iapssh::os

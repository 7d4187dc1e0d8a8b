#pragma once

#include <array>
#include <future>

#include "iapssh/os/descriptor.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::os {

// A program that is written to and read from while it runs. A stream that the options do not name is a pipe.
class Child {
public:
    explicit Child(const Command& command, RunOptions options = {}, Milliseconds grace = Seconds(1));
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    // If it still runs, asks it to end, and kills its session after the grace.
    ~Child();

    [[nodiscard]] int id() const { return id_; }
    // For another event loop: it can be read once the child has ended.
    [[nodiscard]] int end() const { return end_.read.get(); }

    // Its stdin gets these as fast as it takes them, and stays open until `end_input`.
    void send(std::string_view bytes) { unsent_ += bytes; }
    void end_input() { input_ends_ = true; }
    [[nodiscard]] bool has_taken_all() const { return unsent_.empty(); }

    struct News {
        std::string out{};
        std::string err{};
        std::optional<int> status{};  // once it has ended; 128 + N after signal N
    };
    // Returns as soon as there is any, input has been taken or `other` can be read, and at the latest after 100 ms.
    // Unless it `reads`, the output stays in the pipes until the child has ended.
    News wait(int other = -1, bool reads = true);

    // Closes its pipes, and gives it that long to end by itself. Tells whether it has.
    bool hang_up(Milliseconds patience);

private:
    Pipe input_;  // while this holds the reading end too, no write raises SIGPIPE
    std::array<Descriptor, 2> outputs_;
    std::string unsent_;
    bool input_ends_ = false;
    int id_ = 0;
    bool has_session_;
    Milliseconds grace_;
    Pipe end_ = make_pipe();  // closed once it has ended: what it leaves behind may hold the others
    std::shared_future<int> status_;
};

}  // namespace iapssh::os

#pragma once

#include <array>

#include "iapssh/base/clock.hpp"
#include "iapssh/os/command.hpp"
#include "iapssh/os/descriptor.hpp"

namespace iapssh::os {

// A program that is written to and read from while it runs. It has a session of its own, and so no terminal.
class Child {
public:
    explicit Child(const Command& command);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    // Ends it if it still runs.
    ~Child();

    [[nodiscard]] int id() const { return id_; }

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

    // Closes its pipes, and gives it that long to end by itself.
    void hang_up(Milliseconds patience);

private:
    void feed();

    Pipe input_;  // while this holds the reading end too, no write raises SIGPIPE
    std::array<Descriptor, 2> outputs_;
    std::string unsent_;
    bool input_ends_ = false;
    int id_ = 0;
    bool ended_ = false;
};

}  // namespace iapssh::os

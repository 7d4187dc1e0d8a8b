#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::cli {

// The script around a command on a VM. It ends the command when its caller goes, which sshd does only for a terminal.
// It tells how far it got by marks on stdout, since ssh's status 255 can mean anything.
class Wrapper {
public:
    // `mark` is letters and digits that no output holds.
    explicit Wrapper(const std::string& mark) : mark_("\x1e" + mark) {}

    // The script starts the command only after this, which is no part of the command's input.
    static constexpr const char* go = "\n";

    // Without input, the end of stdin means that the caller has gone.
    [[nodiscard]] std::string around(const std::string& command, bool has_input) const;

    // The command's own bytes among the next ones of stdout. What may begin a mark is kept for the next call.
    std::string unwrap(std::string_view bytes, bool is_last);
    [[nodiscard]] bool is_ready() const { return ready_; }
    [[nodiscard]] bool saw_exit_255() const { return exit_255_; }

private:
    std::string mark_;
    std::string held_;
    bool ready_ = false;
    bool exit_255_ = false;
};

}  // namespace iapssh::cli

#pragma once

#include <array>

#include "iapssh/base/text.hpp"

// What "run" has a VM do. Each script is one line of sh at the start of ssh's input.
namespace iapssh::cli {

// ssh's command, which runs that line. Login shells quote in different ways, so nothing of the user's is in it.
// A line that is cut short, or is not one of these, runs nothing.
inline constexpr const char* line_reader =
    R"(exec sh -c 'read -r iapssh_tag iapssh && [ "$iapssh_tag" = "#iapssh" ] && eval "$iapssh"' "$0")";

// The statuses of the line that ends a command. After any other, the command may still run.
inline constexpr int status_ended = 70;
inline constexpr int status_had_finished = 71;

// One command on one VM.
class Scripts {
public:
    // `mark` is letters and digits that no output holds.
    explicit Scripts(std::string mark) : mark_(std::move(mark)) {}

    // Writes the mark to stdout and stderr, and becomes the login shell with the command, just as sshd would start it.
    [[nodiscard]] std::string to_start(const std::string& command) const;
    // For a second session, once it has started. sshd itself signals a command only through a terminal.
    [[nodiscard]] std::string to_end(bool has_input) const;

    // The command's own bytes among the next ones of stream 1 or 2: those after the mark.
    std::string own_part(int stream, const std::string& bytes);
    [[nodiscard]] bool has_started() const { return !session_.empty(); }
    // The lines that came before the mark. The shell reads its files again after it, and what they repeat is left out.
    [[nodiscard]] std::string preamble() const;

private:
    struct Stream {
        std::string before;
        std::string after;  // as much as could repeat that
        bool is_marked = false;
    };

    std::string mark_;
    std::array<Stream, 2> streams_;
    std::string session_;  // the id of its first process
    std::string born_;     // when that was started, since ids are used again
};

}  // namespace iapssh::cli

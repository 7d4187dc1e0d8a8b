#include "cli/terminal.hpp"

#include <algorithm>
#include <fstream>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/descriptor.hpp"
#include "iapssh/os/environment.hpp"

namespace iapssh::cli {
namespace {

std::size_t width_of(const std::string& text) {
    const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U; };
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

}  // namespace

void print(std::string_view text) {
    if (!os::write_all(1, text)) throw errno_error("write to standard output");
}

void print_error(std::string_view text) {
    os::write_all(2, text);
}

bool is_at_terminal() {
    return (os::is_terminal(0) || os::is_terminal(1) || os::is_terminal(2)) && os::can_prompt();
}

std::string ask_for_line(const std::string& question) {
    std::ofstream("/dev/tty", std::ios::in) << question;
    std::ifstream terminal("/dev/tty");
    std::string answer;
    std::getline(terminal, answer);
    return trim(answer);
}

bool ask_person(const std::string& question) {
    return has_word({"y", "yes"}, lower(ask_for_line(printable(question) + " [y/N] ")));
}

void show_progress(const std::string& text) {
    // Wrapping is off meanwhile, since only the last row of a long line would be replaced.
    if (os::is_terminal(2) && os::env("TERM") != "dumb") print_error("\r\x1b[K\x1b[?7l" + text + "\x1b[?7h");
}

std::string paint(const std::string& text, Colour colour) {
    if (!os::is_terminal(1) || !os::env("NO_COLOR").empty() || os::env("TERM") == "dumb") return text;
    return sformat("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

std::string table(const std::vector<Words>& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const auto& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths.at(column) = std::max(widths.at(column), width_of(printable(row[column])));
        }
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string cell = printable(row[column]);
            line += cell + std::string(widths[column] - width_of(cell) + 2, ' ');
        }
        line.resize(line.find_last_not_of(' ') + 1);
        text += (text.empty() ? paint(line, Colour::bold) : line) + "\n";
    }
    return text;
}

}  // namespace iapssh::cli

#pragma once

#include "iapssh/base/text.hpp"

namespace iapssh::cli {

void print(std::string_view text);
void print_error(std::string_view text);

// Whether a person has started this at a terminal, and can be asked there.
bool is_at_terminal();

// Asks on the terminal, and gives the line that is typed. Empty without a terminal.
std::string ask_for_line(const std::string& question);
// Asks on the terminal, and takes only a yes for one. False without a terminal.
bool ask_person(const std::string& question);

// Replaces the line of progress on stderr, if that is a terminal. Empty text removes it.
void show_progress(const std::string& text);

enum class Colour { bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

// Coloured only when stdout is a terminal and NO_COLOR is not set.
std::string paint(const std::string& text, Colour colour);

// Aligned columns under a heading, which is the first row.
std::string table(const std::vector<Words>& rows);

}  // namespace iapssh::cli

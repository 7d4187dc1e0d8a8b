#pragma once

#include "iapssh/base/error.hpp"
#include "iapssh/base/text.hpp"

namespace iapssh {

// A file in the dialect of Python's configparser, which Ansible and gcloud both use. Boost's INI reader knows neither
// ":" as a delimiter, continued values, inline comments nor [DEFAULT], and does not tell where an entry stands.
struct Ini {
    struct Entry {
        std::string section;
        std::string key;  // lower case
        std::string value;
        std::size_t first_line;  // counted from 0
        std::size_t last_line;
    };
    struct Section {
        std::string name;
        std::size_t line;
    };

    std::vector<Entry> entries;
    std::vector<Section> sections;

    [[nodiscard]] const Entry* find(std::string_view section, std::string_view key) const;
    // Falls back to [DEFAULT] for a section that exists.
    [[nodiscard]] std::optional<std::string> get(std::string_view section, std::string_view key) const;
};

// `line` is counted from 0, as in an Ini.
Error line_error(const std::string& path, std::size_t line, const std::string& what,
                 const std::string& remedy = "Correct that line");

// Throws, naming `path` and the line, on what configparser rejects. Ansible has inline ";" comments, gcloud has none.
Ini parse_ini(std::string_view text, const std::string& path, bool inline_comments);

// parse_ini, like Ansible, ends a line only at LF, so a CR alone hides the line after it. Throws where that touches one
// of `sections`, or any line if none is named. Comments may hide each other.
void refuse_lone_returns(std::string_view text, const std::string& path, const Words& sections = {});

std::string strip_like_python(std::string_view text);
// The items of a value, with commas or any such white space between them.
Words split_like_python(std::string_view text);

// Where a line's inline comment starts, or the line's length.
std::size_t inline_comment_start(std::string_view line);

}  // namespace iapssh

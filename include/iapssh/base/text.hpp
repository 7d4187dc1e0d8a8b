#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace iapssh {

using Words = std::vector<std::string>;
// For names that others choose: variables, metadata, properties.
using Dictionary = std::map<std::string, std::string>;

// Empty for a missing name.
std::string value_of(const Dictionary& dictionary, const std::string& name);
// The first that is not empty.
std::string first_set(const Words& candidates);
// A name of 24 hex digits that differs whenever the parts do.
std::string digest(const Words& parts);

inline constexpr std::string_view whitespace = " \t\r\n\f\v";

std::string trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
// Keeps empty pieces.
Words split(std::string_view text, char separator);
// Splits at any of the separators, trims the pieces and drops the empty ones.
Words split_list(std::string_view text, std::string_view separators);
std::string join(const Words& words, std::string_view separator);
// Joins the first few and counts the rest.
std::string join_some(const Words& words, std::size_t most);
void append(Words& words, const Words& more);
// Appends those that are not there yet.
void append_new(Words& words, const Words& more);
bool contains(std::string_view text, std::string_view part);
bool has_word(const Words& words, std::string_view word);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// The text between the first `open` and the next `close`; empty if either is missing.
std::string between(std::string_view text, std::string_view open, std::string_view close);
// The text after the last separator; all of it if there is none.
std::string after_last(std::string_view text, char separator);
// Whether the text is not empty and holds only ASCII letters, digits and the given extra characters.
bool made_of(std::string_view text, std::string_view extra);
// Whether it holds something of Jinja's that Ansible has yet to render.
inline bool is_template(std::string_view text) {
    return contains(text, "{{") || contains(text, "{%");
}
// Control characters as \xNN, so that outside text can neither add lines nor drive a terminal.
std::string printable(std::string_view text);
// With U+FFFD in place of each byte that is not UTF-8.
std::string valid_utf8(const std::string& bytes);

std::optional<std::int64_t> parse_count(std::string_view text);
std::optional<bool> parse_bool(std::string_view text);
// Up to three candidates that a typo could have turned into the word, nearest first.
Words nearest(std::string_view word, const Words& candidates);

}  // namespace iapssh

#include "iapssh/base/text.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/locale/utf.hpp>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <cctype>
#include <charconv>
#include <numeric>
#include <set>
#include <utility>

#include "iapssh/base/format.hpp"

namespace iapssh {
namespace {

// Two letters that have swapped places are one mistake.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> above = row;
    for (std::size_t i = 1; i <= a.size(); ++i) {
        const std::vector<std::size_t> two_above = std::exchange(above, row);
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), above[j] + 1, row[j - 1] + 1});
            const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
        }
    }
    return row.back();
}

}  // namespace

std::string value_of(const Dictionary& dictionary, const std::string& name) {
    const auto found = dictionary.find(name);
    return found == dictionary.end() ? std::string() : found->second;
}

std::string first_set(const Words& candidates) {
    for (const auto& candidate : candidates) {
        if (!candidate.empty()) return candidate;
    }
    return {};
}

std::string digest(const Words& parts) {
    // Boost's SHA-1 rather than OpenSSL's, whose first use costs more than the rest of a call.
    std::string input;
    for (const auto& part : parts) input += std::to_string(part.size()) + ":" + part;
    const boost::uuids::name_generator_sha1 generate(boost::uuids::ns::url());
    return replace_all(to_string(generate(input.data(), input.size())), "-", "").substr(0, 24);
}

std::string trim(std::string_view text) {
    return boost::trim_copy(std::string(text));
}

std::string lower(std::string_view text) {
    return boost::to_lower_copy(std::string(text));
}

std::string upper(std::string_view text) {
    return boost::to_upper_copy(std::string(text));
}

Words split(std::string_view text, char separator) {
    Words pieces;
    boost::split(pieces, text, [separator](char c) { return c == separator; });
    return pieces;
}

Words split_list(std::string_view text, std::string_view separators) {
    Words pieces;
    boost::split(pieces, text, [separators](char c) { return separators.find(c) != std::string_view::npos; });
    for (auto& piece : pieces) boost::trim(piece);
    std::erase(pieces, "");
    return pieces;
}

std::string join(const Words& words, std::string_view separator) {
    return boost::join(words, separator);
}

std::string join_some(const Words& words, std::size_t most) {
    if (words.size() <= most) return join(words, ", ");
    const Words first(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(most));
    return sformat("{} and {} more", join(first, ", "), words.size() - most);
}

void append(Words& words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
}

void append_new(Words& words, const Words& more) {
    for (const auto& word : more) {
        if (!has_word(words, word)) words.push_back(word);
    }
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool has_word(const Words& words, std::string_view word) {
    return std::find(words.begin(), words.end(), word) != words.end();
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    return boost::replace_all_copy(std::string(text), from, to);
}

std::string between(std::string_view text, std::string_view open, std::string_view close) {
    const auto start = text.find(open);
    if (start == std::string_view::npos) return {};
    text.remove_prefix(start + open.size());
    const auto end = text.find(close);
    return end == std::string_view::npos ? std::string() : std::string(text.substr(0, end));
}

std::string after_last(std::string_view text, char separator) {
    return std::string(text.substr(text.rfind(separator) + 1));
}

bool made_of(std::string_view text, std::string_view extra) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || extra.find(c) != std::string_view::npos;
    });
}

std::string printable(std::string_view text) {
    std::string result;
    for (const char c : text) {
        const unsigned byte = static_cast<unsigned char>(c);
        // U+0080 to U+009F are controls too.
        const bool is_second_half = byte >= 0x80 && byte < 0xa0 && result.ends_with('\xc2');
        if (is_second_half) result.pop_back();
        result += byte < 0x20 || byte == 0x7f || is_second_half ? sformat("\\x{:02x}", byte) : std::string(1, c);
    }
    return result;
}

std::string valid_utf8(const std::string& bytes) {
    // The converters of Boost.Locale and Boost.Nowide also lose the byte at which they notice an error.
    namespace utf = boost::locale::utf;
    std::string text;
    for (auto at = bytes.begin(); at != bytes.end();) {
        const auto start = at;
        const bool is_valid = utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, bytes.end()));
        if (!is_valid) at = start + 1;
        is_valid ? text.append(start, at) : text.append("\xef\xbf\xbd");
    }
    return text;
}

std::optional<std::int64_t> parse_count(std::string_view text) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || text.starts_with('-')) return std::nullopt;
    return number;
}

std::optional<bool> parse_bool(std::string_view text) {
    const std::string word = lower(text);
    if (has_word({"yes", "y", "true", "t", "on", "1"}, word)) return true;
    if (has_word({"no", "n", "false", "f", "off", "0"}, word)) return false;
    return std::nullopt;
}

Words nearest(std::string_view word, const Words& candidates) {
    const std::string wanted = lower(word);
    const std::size_t tolerance = std::max<std::size_t>(2, word.size() / 4);
    std::set<std::pair<std::size_t, std::string>> close;
    for (const auto& candidate : candidates) {
        const auto distance = edit_distance(wanted, lower(candidate));
        if (candidate != word && distance <= tolerance) close.emplace(distance, candidate);
    }
    Words best;
    for (const auto& [distance, candidate] : close) {
        if (best.size() < 3) best.push_back(candidate);
    }
    return best;
}

}  // namespace iapssh

#include "iapssh/base/ini.hpp"

#include <algorithm>
#include <set>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh {
namespace {

// Python also strips the spaces that come with text pasted from a web page.
const Words& python_spaces() {
    static const Words spaces = {" ",      "\t",     "\r",     "\n",     "\f",     "\v",     "\u00a0", "\u2002",
                                 "\u2003", "\u2007", "\u2009", "\u200a", "\u202f", "\u205f", "\u3000"};
    return spaces;
}

// Takes them off the start, and returns how many there were.
std::size_t skip_spaces(std::string_view& text) {
    for (std::size_t count = 0;; ++count) {
        const auto space = std::find_if(python_spaces().begin(), python_spaces().end(),
                                        [&](const std::string& candidate) { return text.starts_with(candidate); });
        if (space == python_spaces().end()) return count;
        text.remove_prefix(space->size());
    }
}

std::size_t final_space_size(std::string_view text) {
    for (const auto& space : python_spaces()) {
        if (text.ends_with(space)) return space.size();
    }
    return 0;
}

bool says_nothing(std::string_view line) {
    return line.empty() || line.starts_with('#') || line.starts_with(';');
}

std::optional<std::string> section_opened_by(const std::string& line) {
    const auto close = line.rfind(']');
    if (!line.starts_with('[') || close == std::string::npos || close < 2) return std::nullopt;
    return line.substr(1, close - 1);
}

}  // namespace

Error line_error(const std::string& path, std::size_t line, const std::string& what, const std::string& remedy) {
    return {sformat("{}, line {}: {}", path, line + 1, what), remedy};
}

std::string strip_like_python(std::string_view text) {
    skip_spaces(text);
    while (const auto size = final_space_size(text)) text.remove_suffix(size);
    return std::string(text);
}

Words split_like_python(std::string_view text) {
    std::string plain(text);
    for (const auto& space : python_spaces()) plain = replace_all(plain, space, ",");
    return split_list(plain, ",");
}

const Ini::Entry* Ini::find(std::string_view section, std::string_view key) const {
    const auto found = std::find_if(entries.begin(), entries.end(),
                                    [&](const Entry& entry) { return entry.section == section && entry.key == key; });
    return found == entries.end() ? nullptr : &*found;
}

std::optional<std::string> Ini::get(std::string_view section, std::string_view key) const {
    const Entry* entry = find(section, key);
    const auto named = [&](const Section& other) { return other.name == section; };
    if (entry == nullptr && std::any_of(sections.begin(), sections.end(), named)) entry = find("DEFAULT", key);
    if (entry == nullptr) return std::nullopt;
    return entry->value;
}

std::size_t inline_comment_start(std::string_view line) {
    for (auto at = line.find(';'); at != std::string_view::npos; at = line.find(';', at + 1)) {
        if (at == 0 || final_space_size(line.substr(0, at)) > 0) return at;
    }
    return line.size();
}

Ini parse_ini(std::string_view text, const std::string& path, bool inline_comments) {
    if (text.starts_with("\xEF\xBB\xBF") || text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        throw Error(path + " starts with a byte order mark", "Save it as UTF-8 without one");
    }
    Ini ini;
    std::set<std::pair<std::string, std::string>> seen;
    bool in_value = false;
    std::size_t key_indent = 0;
    const Words lines = split(text, '\n');
    for (std::size_t number = 0; number < lines.size(); ++number) {
        const std::string& raw = lines[number];
        const auto bad = [&](const std::string& why) { return line_error(path, number, why); };
        const std::string line = strip_like_python(inline_comments ? raw.substr(0, inline_comment_start(raw)) : raw);
        if (says_nothing(line)) continue;

        std::string_view unindented = raw;
        const auto indent = skip_spaces(unindented);
        if (in_value && indent > key_indent) {
            Ini::Entry& entry = ini.entries.back();
            entry.value += "\n" + line;
            entry.last_line = number;
            continue;
        }
        key_indent = indent;

        const auto opened = section_opened_by(line);
        in_value = !opened;
        if (opened) {
            const std::string& name = *opened;
            if (!seen.emplace(name, "").second && name != "DEFAULT") throw bad("section [" + name + "] stands twice");
            ini.sections.push_back({name, number});
            continue;
        }
        const auto delimiter = line.find_first_of("=:");
        if (ini.sections.empty()) throw bad("a setting stands before any [section]");
        if (delimiter == std::string::npos || delimiter == 0) throw bad("this is not 'name = value'");
        const std::string key = lower(strip_like_python(line.substr(0, delimiter)));
        if (!seen.emplace(ini.sections.back().name, key).second) throw bad("'" + key + "' stands twice");
        ini.entries.push_back(
            {ini.sections.back().name, key, strip_like_python(line.substr(delimiter + 1)), number, number});
    }
    return ini;
}

void refuse_lone_returns(std::string_view text, const std::string& path, const Words& sections) {
    if (!contains(text, "\r")) return;
    std::string section;
    const Words lines = split(text, '\n');
    for (std::size_t number = 0; number < lines.size(); ++number) {
        const Words parts = split(strip_like_python(lines[number]), '\r');
        for (const auto& part : parts) {
            const std::string meant = strip_like_python(part);
            section = section_opened_by(meant).value_or(section);
            if (parts.size() > 1 && !says_nothing(meant) && (sections.empty() || has_word(sections, section))) {
                throw line_error(path, number, "a carriage return alone ends no line",
                                 "Save the file with LF or CRLF line ends");
            }
        }
    }
}

}  // namespace iapssh

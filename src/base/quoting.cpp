#include "iapssh/base/quoting.hpp"

#include <algorithm>
#include <utility>

#include "iapssh/base/error.hpp"

namespace iapssh {
namespace {

std::string without_tokens(std::string_view text) {
    if (printable(text) != text) {
        throw Error("'" + std::string(text) + "' holds a control character, which OpenSSH cannot be given",
                    "Use a name without it", Fault::usage);
    }
    return replace_all(text, "%", "%%");
}

// The length of the command or template that the text starts with; 0 if there is none, or it has no end.
std::size_t enclosed_length(std::string_view text) {
    for (const auto& [open, close] :
         {std::pair<std::string_view, std::string_view>{"{{", "}}"}, {"{%", "%}"}, {"`", "`"}}) {
        const auto end = text.starts_with(open) ? text.find(close, open.size()) : std::string_view::npos;
        if (end != std::string_view::npos) return end + close.size();
    }
    int depth = 0;
    for (std::size_t at = 1; text.starts_with("$(") && at < text.size(); ++at) {
        if (text[at] == '(') ++depth;
        if (text[at] == ')' && --depth == 0) return at + 1;
    }
    return 0;
}

}  // namespace

std::string shell_quote(std::string_view word) {
    // zsh expands a leading "=".
    if (made_of(word, "_@%+=:,./-") && !word.starts_with('=')) return std::string(word);
    return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string shell_join(const Words& words) {
    Words quoted;
    quoted.reserve(words.size());
    for (const auto& word : words) quoted.push_back(shell_quote(word));
    return join(quoted, " ");
}

Words shell_split(std::string_view text) {
    Words words;
    bool in_word = false;
    char quote = 0;
    while (!text.empty()) {
        const char c = text.front();
        const bool was_in_word = std::exchange(in_word, quote != 0 || !contains(whitespace, text.substr(0, 1)));
        if (in_word && !was_in_word) words.emplace_back();
        const std::string_view escaped = quote == 0 ? "'\"\\ " : quote == '"' ? "'\"\\" : "";
        const bool escapes = c == '\\' && text.size() > 1 && contains(escaped, text.substr(1, 1));
        if (escapes) text.remove_prefix(1);
        const std::size_t length = escapes ? 1 : std::max<std::size_t>(enclosed_length(text), 1);
        if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
            quote = quote == 0 ? c : '\0';
        } else if (in_word) {
            words.back() += text.substr(0, length);
        }
        text.remove_prefix(length);
    }
    return words;
}

std::string ssh_config_path(std::string_view path) {
    if (contains(path, "${")) {
        throw Error("OpenSSH would expand the '${' in " + std::string(path), "Use a path without it", Fault::usage);
    }
    std::string text = without_tokens(path);
    if (made_of(text, "_@%+:,./-~")) return text;
    return '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string ssh_proxy_command(const Words& words) {
    return without_tokens(shell_join(words));
}

}  // namespace iapssh

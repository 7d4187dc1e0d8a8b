#include "iapssh/ansible/config_edit.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/ini.hpp"

namespace iapssh::ansible {
namespace {

// A file as lines without their "\n". Lines of a CRLF file keep their "\r".
class Editor {
public:
    Editor(const ConfigEdit& start, std::string path)
        : lines_(split(start.text, '\n')),
          path_(std::move(path)),
          ending_(contains(start.text, "\r\n") ? "\r" : ""),
          changes_(start.changes) {}

    // Without its quotes.
    [[nodiscard]] std::optional<std::string> get(const std::string& section, const std::string& key) const {
        const auto value = parse_ini(text(), path_, true).get(section, key);
        return value ? std::optional(replace_all(replace_all(*value, "\"", ""), "'", "")) : std::nullopt;
    }

    void set(const std::string& section, const std::string& key, const std::string& value) {
        const Ini ini = parse_ini(text(), path_, true);
        const auto* entry = ini.find(section, key);
        if (std::any_of(ini.sections.begin(), ini.sections.end(), [&](auto& one) { return one.name == section; })) {
            show_section(section);
        }
        entry == nullptr ? add(ini, section, key + " = " + value) : replace(*entry, value);
    }

    // Makes the folder the first for a kind of plugins. Setting the list replaces Ansible's own folders.
    void put_first(const std::string& key, const char* kind, const std::string& folder, const std::string& going = "") {
        const std::string usual = sformat("~/.ansible/plugins/{0}:/usr/share/ansible/plugins/{0}", kind);
        const Words listed = split_list(get("defaults", key).value_or(usual), ":\n");
        Words folders = listed;
        std::erase(folders, going);
        if (!has_word(folders, folder) && !has_word(folders, "./" + folder)) folders.insert(folders.begin(), folder);
        if (folders != listed) set("defaults", key, join(folders, ":"));
    }

    [[nodiscard]] std::string text() const { return join(lines_, "\n"); }
    [[nodiscard]] ConfigEdit result() const { return {text(), changes_}; }

private:
    void show_section(const std::string& section) {
        const auto last = std::find_if(changes_.rbegin(), changes_.rend(), [](auto& line) { return line[2] == '['; });
        if (last == changes_.rend() || last->substr(2) != "[" + section + "]") {
            changes_.push_back("  [" + section + "]");
        }
    }

    void insert(std::size_t at, const std::string& line) {
        if (at == lines_.size()) {  // the file ended without a newline
            if (!lines_.back().ends_with('\r')) lines_.back() += ending_;
            lines_.emplace_back();
        }
        lines_.insert(lines_.begin() + static_cast<std::ptrdiff_t>(at), line + ending_);
        if (!line.empty()) changes_.push_back("+ " + line);
    }

    [[nodiscard]] std::size_t end() const { return lines_.size() - (lines_.back().empty() ? 1 : 0); }

    void add(const Ini& ini, const std::string& section_name, const std::string& line) {
        const auto section = std::find_if(ini.sections.begin(), ini.sections.end(),
                                          [&](const Ini::Section& other) { return other.name == section_name; });
        if (section == ini.sections.end()) {
            if (end() > 0 && !trim(lines_[end() - 1]).empty()) insert(end(), "");
            insert(end(), "[" + section_name + "]");
            insert(end(), line);
            return;
        }
        // A deeper indent continues the value above it, so the new line takes its neighbours'.
        std::size_t model = section + 1 == ini.sections.end() ? section->line : (section + 1)->line;
        std::size_t last = section->line;
        for (const auto& entry : ini.entries) {
            if (entry.section != section_name) continue;
            model = entry.first_line;
            last = entry.last_line;
        }
        insert(last + 1, lines_[model].substr(0, lines_[model].find(strip_like_python(lines_[model]))) + line);
    }

    void replace(const Ini::Entry& entry, const std::string& value) {
        const std::string old = lines_[entry.first_line];
        const auto comment = inline_comment_start(old);
        std::string line = old.substr(0, old.find_first_of("=:") + 1) + " " + value;
        if (comment < old.size()) line += " " + trim(old.substr(comment));
        for (std::size_t at = entry.first_line, left = entry.last_line - at + 1; left > 0; --left) {
            const std::string content = strip_like_python(lines_[at]);
            if (content.starts_with('#') || content.starts_with(';')) {
                ++at;
                continue;
            }
            changes_.push_back("- " + content);
            lines_.erase(lines_.begin() + static_cast<std::ptrdiff_t>(at));
        }
        if (entry.first_line == lines_.size()) lines_.emplace_back();
        insert(entry.first_line, line);
    }

    Words lines_;
    std::string path_;
    std::string ending_;
    Words changes_;
};

}  // namespace

ConfigEdit set_executables(const std::string& text, const std::string& path, const std::string& prefix) {
    Editor editor({text, {}}, path);
    for (const auto& setting : executable_settings) {
        if (after_last(editor.get("ssh_connection", setting.key).value_or(""), '/') == setting.program) continue;
        editor.set("ssh_connection", setting.key, prefix + setting.program);
    }
    return editor.result();
}

ConfigEdit set_settings(const ConfigEdit& earlier, const std::string& path, const Dictionary& settings) {
    Editor editor(earlier, path);
    for (const auto& [key, value] : settings) {
        if (editor.get("iapssh", key) != value && printable(value) == value) editor.set("iapssh", key, value);
        if (editor.get("iapssh", key) == value) continue;
        throw Error("ansible.cfg cannot hold '" + value + "' as it is", "Leave out quotes, ' ;' and line breaks",
                    Fault::usage);
    }
    return editor.result();
}

ConfigEdit set_pipelining(const ConfigEdit& earlier, const std::string& path) {
    Editor editor(earlier, path);
    for (const char* section : {"ssh_connection", "connection", "defaults"}) {
        if (editor.get(section, "pipelining")) return earlier;
    }
    editor.set("ssh_connection", "pipelining", "True");
    return editor.result();
}

ConfigEdit set_mitogen(const ConfigEdit& earlier, const std::string& path, const std::string& folder,
                       const std::string& own_folder) {
    Editor editor(earlier, path);
    const std::string strategy = editor.get("defaults", "strategy").value_or("linear");
    if (!contains(strategy, "mitogen")) {
        if (!has_word({"linear", "free", "host_pinned"}, after_last(strategy, '.'))) {
            throw Error("Mitogen has nothing in place of the strategy " + strategy, "Remove it from " + path);
        }
        editor.set("defaults", "strategy", "mitogen_" + after_last(strategy, '.'));
    }
    editor.put_first("strategy_plugins", "strategy", folder, own_folder);
    return editor.result();
}

ConfigEdit set_plugin(const ConfigEdit& earlier, const std::string& path, const std::string& folder) {
    Editor editor(earlier, path);
    if (!has_word({"ssh", "smart"}, editor.get("defaults", "transport").value_or("ssh"))) {
        editor.set("defaults", "transport", "ssh");
    }
    editor.put_first("connection_plugins", "connection", folder);
    editor.put_first("doc_fragment_plugins", "doc_fragments", folder);  // for ansible-doc alone
    return editor.result();
}

}  // namespace iapssh::ansible

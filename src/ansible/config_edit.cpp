#include "iapssh/ansible/config_edit.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::ansible {

ConfigEdit::ConfigEdit(const std::string& text, std::string path)
    : lines_(split(text, '\n')), path_(std::move(path)), ending_(contains(text, "\r\n") ? "\r" : "") {}

// Without its quotes.
std::optional<std::string> ConfigEdit::get(const std::string& section, const std::string& key) const {
    const auto value = parse_ini(text(), path_, true).get(section, key);
    return value ? std::optional(replace_all(replace_all(*value, "\"", ""), "'", "")) : std::nullopt;
}

void ConfigEdit::set(const std::string& section, const std::string& key, const std::string& value) {
    const Ini ini = parse_ini(text(), path_, true);
    const auto* entry = ini.find(section, key);
    if (std::any_of(ini.sections.begin(), ini.sections.end(), [&](auto& one) { return one.name == section; })) {
        show_section(section);
    }
    entry == nullptr ? add(ini, section, key + " = " + value) : replace(*entry, value);
}

// Makes the folder the first for a kind of plugins. Setting the list replaces Ansible's own folders.
void ConfigEdit::put_first(const std::string& key, const char* kind, const std::string& folder,
                           const std::string& going) {
    const std::string usual = sformat("~/.ansible/plugins/{0}:/usr/share/ansible/plugins/{0}", kind);
    const Words listed = split_list(get("defaults", key).value_or(usual), ":\n");
    Words folders = listed;
    std::erase(folders, going);
    if (!has_word(folders, folder) && !has_word(folders, "./" + folder)) folders.insert(folders.begin(), folder);
    if (folders != listed) set("defaults", key, join(folders, ":"));
}

void ConfigEdit::show_section(const std::string& section) {
    const auto last = std::find_if(changes_.rbegin(), changes_.rend(), [](auto& line) { return line[2] == '['; });
    if (last == changes_.rend() || last->substr(2) != "[" + section + "]") {
        changes_.push_back("  [" + section + "]");
    }
}

void ConfigEdit::insert(std::size_t at, const std::string& line) {
    if (at == lines_.size()) {  // the file ended without a newline
        if (!lines_.back().ends_with('\r')) lines_.back() += ending_;
        lines_.emplace_back();
    }
    lines_.insert(lines_.begin() + static_cast<std::ptrdiff_t>(at), line + ending_);
    if (!line.empty()) changes_.push_back("+ " + line);
}

void ConfigEdit::add(const Ini& ini, const std::string& section_name, const std::string& line) {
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

void ConfigEdit::replace(const Ini::Entry& entry, const std::string& value) {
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

void ConfigEdit::set_executables(const std::string& prefix) {
    for (const auto& setting : executable_settings) {
        if (after_last(get("ssh_connection", setting.key).value_or(""), '/') == setting.program) continue;
        set("ssh_connection", setting.key, prefix + setting.program);
    }
}

void ConfigEdit::set_settings(const Dictionary& settings) {
    for (const auto& [key, value] : settings) {
        if (get("iapssh", key) != value && printable(value) == value) set("iapssh", key, value);
        if (get("iapssh", key) == value) continue;
        throw Error("ansible.cfg cannot hold '" + value + "' as it is", "Leave out quotes, ' ;' and line breaks",
                    Fault::usage);
    }
}

void ConfigEdit::set_pipelining() {
    for (const char* section : {"ssh_connection", "connection", "defaults"}) {
        if (get(section, "pipelining")) return;
    }
    set("ssh_connection", "pipelining", "True");
}

void ConfigEdit::set_mitogen(const std::string& folder, const std::string& own_folder) {
    const std::string strategy = get("defaults", "strategy").value_or("linear");
    if (!contains(strategy, "mitogen")) {
        if (!has_word({"linear", "free", "host_pinned"}, after_last(strategy, '.'))) {
            throw Error("Mitogen has nothing in place of the strategy " + strategy, "Remove it from " + path_);
        }
        set("defaults", "strategy", "mitogen_" + after_last(strategy, '.'));
    }
    put_first("strategy_plugins", "strategy", folder, own_folder);
}

void ConfigEdit::set_plugin(const std::string& folder) {
    if (!has_word({"ssh", "smart"}, get("defaults", "transport").value_or("ssh"))) {
        set("defaults", "transport", "ssh");
    }
    put_first("connection_plugins", "connection", folder);
    put_first("doc_fragment_plugins", "doc_fragments", folder);  // for ansible-doc alone
}

}  // namespace iapssh::ansible

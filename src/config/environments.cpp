#include "iapssh/config/environments.hpp"

#include <algorithm>

#include "iapssh/base/format.hpp"
#include "iapssh/base/ini.hpp"
#include "iapssh/config/settings.hpp"
#include "iapssh/os/environment.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/user_files.hpp"

namespace iapssh::config {
namespace {

constexpr std::int64_t file_version = 1;
constexpr const char* own_section = "iapssh";

bool is_name(const std::string& name) {
    return made_of(name, "-_") && std::isalpha(static_cast<unsigned char>(name[0])) != 0 && lower(name) == name &&
           name.size() <= 63 && name != own_section;
}

bool looks_commented(const std::string& value) {
    return contains(value, " #") || contains(value, " ;") || contains(value, "\t#") || contains(value, "\t;");
}

bool can_be_in_environment(const std::string& key) {
    return key == "project" || (key != "env" && !contains(key, "-") && is_setting_flag(replace_all(key, "_", "-")));
}

struct File {
    std::string path = environments_path();
    std::string text{};
    Ini ini{};
    std::vector<Environment> environments{};

    void check_version() const {
        const Ini::Entry* version = ini.find(own_section, "version");
        if (version == nullptr) {
            throw line_error(path, 0, "the version is missing", "Start the file with [iapssh] and 'version = 1'");
        }
        const auto number = parse_count(value_of(*version));
        if (!number || *number < 1) {
            throw line_error(path, version->first_line, "the version is not a number from 1 up");
        }
        if (*number > file_version) {
            throw line_error(path, version->first_line, "a newer iapssh has written this", "Upgrade iapssh");
        }
    }

    [[nodiscard]] std::string value_of(const Ini::Entry& entry) const {
        const std::string& value = entry.value;
        const bool quoted = value.size() > 1 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0];
        if (!quoted && looks_commented(value)) {
            throw line_error(path, entry.first_line, "this may end in a comment",
                             "Give the comment a line of its own, or put the value in quotes");
        }
        return quoted ? value.substr(1, value.size() - 2) : value;
    }

    void check_setting(const Ini::Entry& entry, const std::string& value) const {
        if (!can_be_in_environment(entry.key)) {
            throw line_error(path, entry.first_line,
                             "'" + entry.key + "' is not folder, inventory, config or a setting");
        }
        if (value.empty()) throw line_error(path, entry.first_line, entry.key + " is empty");
        try {
            read_settings({}, {}, "/", {{"IAPSSH_" + upper(entry.key), value}});
        } catch (const Error& error) {
            throw line_error(path, entry.first_line, entry.key + " cannot be '" + value + "'", error.remedy());
        }
    }

    [[nodiscard]] Environment read_section(const Ini::Section& section) const {
        Environment found{trim(section.name)};
        if (!is_name(found.name)) {
            throw line_error(path, section.line, "a name has only small letters, digits, '-' and '_'");
        }
        for (const auto& entry : ini.entries) {
            if (entry.section != section.name) continue;
            std::string value = value_of(entry);
            if (value.starts_with("~/")) value.replace(0, 1, os::home_folder());
            if (contains(value, "\n")) {
                throw line_error(path, entry.last_line, "this line is indented, and so continues the one above");
            }
            if (!has_word({"folder", "inventory", "config"}, entry.key)) {
                check_setting(entry, value);
                found.settings[usual_spelling(entry.key)] = value;
                continue;
            }
            if (entry.key == "folder" && !value.starts_with('/')) {
                throw line_error(path, entry.first_line, "the folder must start with / or ~/");
            }
            (entry.key == "folder" ? found.folder : entry.key == "config" ? found.config : found.inventory) = value;
        }
        if (found.folder.empty() &&
            (!found.settings.contains("project") || !found.inventory.empty() || !found.config.empty())) {
            throw line_error(path, section.line, "this environment has no folder",
                             "Give it one, or only a project and settings");
        }
        return found;
    }

    void parse() {
        refuse_lone_returns(text, path);
        constexpr std::string_view mark = "\xEF\xBB\xBF";  // Windows editors start UTF-8 with it
        ini = parse_ini(std::string_view(text).substr(text.starts_with(mark) ? mark.size() : 0), path, false);
        environments.clear();
        if (!ini.sections.empty()) check_version();
        for (const auto& section : ini.sections) {
            if (section.name == own_section) continue;
            Environment next = read_section(section);
            if (find(next.name) != nullptr) throw line_error(path, section.line, next.name + " stands twice");
            environments.push_back(std::move(next));
        }
    }

    [[nodiscard]] const Environment* find(const std::string& name) const {
        const auto found =
            std::find_if(environments.begin(), environments.end(), [&](auto& one) { return one.name == name; });
        return found == environments.end() ? nullptr : &*found;
    }

    [[nodiscard]] const Environment& require(const std::string& name) const {
        if (const Environment* found = find(name)) return *found;
        Words names;
        for (const auto& one : environments) names.push_back(one.name);
        throw Error("there is no environment '" + name + "'",
                    names.empty() ? "Run 'iapssh env add NAME' in its project" : "There is " + join(names, ", "),
                    Fault::usage);
    }

    void write() const {
        os::make_folders(os::parent_folder(path));
        os::write_users_file(path, text, 0600);
    }
};

File read_whole() {
    File file;
    file.text = os::read_users_file(file.path);
    file.parse();
    return file;
}

os::Lock lock_for_writing() {
    Clock clock;
    Deadline deadline(clock, Seconds(0));
    return os::lock("environments", deadline);
}

}  // namespace

std::string environments_path() {
    const std::string base = os::env("XDG_CONFIG_HOME");
    return (base.starts_with('/') ? base : os::home_folder() + "/.config") + "/iapssh/environments";
}

std::vector<Environment> read_environments() {
    return read_whole().environments;
}

Environment find_environment(const std::string& name) {
    return read_whole().require(name);
}

void add_environment(const Environment& environment) {
    const auto& [name, folder, inventory, config, settings] = environment;
    if (!is_name(name)) {
        throw Error("'" + name + "' cannot be an environment's name",
                    "Use small letters, digits, '-' and '_', such as stage", Fault::usage);
    }
    const os::Lock lock = lock_for_writing();
    File file = read_whole();
    const auto is_it = [&environment](const Environment* one) { return one != nullptr && *one == environment; };
    if (is_it(file.find(name))) return;
    if (const Environment* old = file.find(name)) {
        throw Error(
            name + " is an environment already, in " + first_set({old->folder, value_of(old->settings, "project")}),
            "Run 'iapssh env remove " + name + "' first");
    }
    std::string added = file.ini.sections.empty() ? sformat("[{}]\nversion = {}\n", own_section, file_version) : "";
    added += "\n[" + name + "]\n";
    std::vector<std::pair<std::string, std::string>> entries = {
        {"folder", folder}, {"inventory", inventory}, {"config", config}};
    entries.insert(entries.end(), settings.begin(), settings.end());
    for (const auto& [key, value] : entries) {
        if (printable(value) != value || strip_like_python(value) != value) {
            throw Error(file.path + " cannot hold '" + value + "'",
                        "Use a path without control characters or a space at its end");
        }
        if (!value.empty()) added += sformat("{} = {}\n", key, looks_commented(value) ? '"' + value + '"' : value);
    }
    if (!file.text.empty() && !file.text.ends_with('\n')) added.insert(0, "\n");
    file.text += contains(file.text, "\r\n") ? replace_all(added, "\n", "\r\n") : added;
    file.parse();
    if (!is_it(file.find(name))) throw Error(file.path + " would read those paths back as others", "Add it by hand");
    file.write();
}

void remove_environment(const std::string& name) {
    const os::Lock lock = lock_for_writing();
    File file = read_whole();
    static_cast<void>(file.require(name));
    std::vector<std::size_t> going;
    for (const auto& section : file.ini.sections) {
        if (trim(section.name) == name) going.push_back(section.line);
    }
    for (const auto& entry : file.ini.entries) {
        if (trim(entry.section) == name) going.push_back(entry.first_line);
    }
    Words lines = split(file.text, '\n');
    if (going[0] > 0 && trim(lines[going[0] - 1]).empty()) going.insert(going.begin(), going[0] - 1);
    for (auto line = going.rbegin(); line != going.rend(); ++line) {
        lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(*line));
    }
    file.text = join(lines, "\n");
    file.parse();
    file.write();
}

}  // namespace iapssh::config

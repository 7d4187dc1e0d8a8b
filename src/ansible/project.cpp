#include "iapssh/ansible/project.hpp"

#include <algorithm>
#include <deque>

#include "iapssh/os/files.hpp"

namespace iapssh::ansible {
namespace {

constexpr std::size_t most_files = 20'000;

bool is_foreign(const std::string& folder) {
    return has_word({"ansible_collections", "node_modules", "molecule", "tests"}, after_last(folder, '/')) ||
           os::exists(folder + "/ansible.cfg") || os::exists(folder + "/pyvenv.cfg");
}

bool has_any(std::string_view text, const Words& parts) {
    return std::any_of(parts.begin(), parts.end(), [&](auto& part) { return contains(text, part); });
}

std::string without_quotes(const std::string& text) {
    return text.size() > 2 && contains("\"'", text.substr(0, 1)) && text.back() == text.front()
               ? text.substr(1, text.size() - 2)
               : text;
}

// The value that a line gives the key at `at`, as "KEY: VALUE" or in a host's "KEY=VALUE", with its quotes.
std::string value_at(const std::string& line, std::size_t at, const std::string& key, bool is_yaml) {
    std::string before = line.substr(0, at);
    std::string after = line.substr(at + key.size());
    if (before.ends_with('"') || before.ends_with('\'')) {
        if (!after.starts_with(before.back())) return {};
        before.pop_back();
        after.erase(0, 1);
    }
    after = trim(after);
    if (after.starts_with(':')) {
        before = trim(before);
        const bool is_a_key = before.empty() || before == "-" || before.ends_with('{') || before.ends_with(',');
        const bool is_in_a_command = has_any(before, {"'{", "\"{"});
        return is_a_key && !is_in_a_command ? trim(after.substr(1, after.find_first_of(",}") - 1)) : "";
    }
    const bool is_a_word = before.empty() || before.ends_with(' ');
    const bool is_a_hosts = is_yaml ? has_any(before, {"add_host:", "set_fact:"})
                                    : !has_any(" " + before, {" -e ", " --extra", " ansible ", "ansible-"});
    return after.starts_with('=') && is_a_word && is_a_hosts ? first_set(split_list(after.substr(1), whitespace)) : "";
}

}  // namespace

Words files_under(const Words& paths) {
    Words files;
    std::deque<std::string> waiting(paths.begin(), paths.end());
    for (std::size_t seen = 0; !waiting.empty() && seen < most_files; ++seen, waiting.pop_front()) {
        const std::string& path = waiting.front();
        const os::FileInfo info = os::file_info(path).value_or(os::FileInfo{});
        if (info.regular) files.push_back(path);
        if (!info.folder || (seen >= paths.size() && is_foreign(path))) continue;
        for (const auto& name : os::list_folder(path)) {
            if (!name.starts_with('.')) waiting.push_back(path + "/" + name);
        }
    }
    return files;
}

std::string shown(const std::string& path, const Config& config) {
    return path.starts_with(config.folder + "/") ? path.substr(config.folder.size() + 1) : path;
}

Words users_in(const std::string& path, std::string_view text) {
    const std::string name = after_last(path, '/');
    const bool is_yaml = has_word({"yml", "yaml", "json"}, after_last(name, '.'));
    const bool is_variables = has_any("/" + path, {"/group_vars/", "/host_vars/", "/vars/", "/defaults/"});
    const bool is_inventory = !contains(name, ".") || name.ends_with(".ini") || has_any(path, {"inventor", "hosts"});
    const bool is_a_copy =
        name.ends_with('~') || has_word({"bak", "orig", "j2", "md", "example", "sample"}, after_last(name, '.'));
    if ((!is_yaml && !is_variables && !is_inventory) || is_a_copy || text.starts_with("#!")) return {};
    if (!contains(text, "_user")) return {};
    Words keys = {"ansible_user", "ansible_ssh_user"};
    if (is_yaml && !is_variables) keys.emplace_back("remote_user");  // a keyword of plays, and no variable
    // Under an inventory plugin's "compose", a value is an expression.
    const bool has_expressions = contains(text, "\ncompose:");
    Words users;
    for (std::string line : split_list(text, "\r\n")) {
        line = replace_all(line, "\t", " ");
        line = line.substr(0, (" " + line).find(" #"));
        for (const auto& key : line.starts_with(';') ? Words{} : keys) {
            for (auto at = line.find(key); at != std::string::npos; at = line.find(key, at + 1)) {
                const std::string value = without_quotes(value_at(line, at, key, is_yaml));
                const std::string user = has_expressions ? without_quotes(value) : value;
                const bool is_a_name =
                    made_of(user, "._-") && !user.starts_with('-') && !has_word({"null", "None"}, user);
                if (is_a_name && !(has_expressions && user == value)) append_new(users, {user});
            }
        }
    }
    return users;
}

Dictionary users_named_in(const Inventory& inventory) {
    const Config& config = inventory.config;
    Dictionary users;
    if (const auto user = config.get("", "defaults", "remote_user").value_or(""); made_of(user, "._-")) {
        users[user] = config.path;
    }
    Words paths = inventory.sources;
    for (const auto& source : inventory.sources) {
        append(paths, {os::parent_folder(source) + "/group_vars", os::parent_folder(source) + "/host_vars"});
    }
    // In a home folder, the files around ansible.cfg are no project.
    if (const auto folder = os::parent_folder(config.path); folder != os::home_folder()) paths.push_back(folder);
    for (const auto& path : files_under(paths)) {
        // Whatever a source is called, it is an inventory.
        const std::string name = (has_word(inventory.sources, path) ? "inventory/" : "") + shown(path, config);
        if (has_any("/" + name, {"/files/", "/templates/"})) continue;
        for (const auto& user : users_in(name, os::MappedFile(path).bytes())) users.emplace(user, path);
    }
    return users;
}

}  // namespace iapssh::ansible

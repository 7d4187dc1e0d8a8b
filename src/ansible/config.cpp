#include "iapssh/ansible/config.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::ansible {
namespace {

std::string unquote(const std::string& text) {
    const bool quoted = text.size() > 1 && (text.front() == '"' || text.front() == '\'') &&
                        text.back() == text.front() && text[text.size() - 2] != '\\';
    return quoted ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

std::optional<std::string> Config::get(const std::string& variable, std::string_view section,
                                       std::string_view key) const {
    if (auto value = value_of(environment, variable); !value.empty()) return value;
    if (const auto value = ini.get(section, key)) return unquote(*value);
    return std::nullopt;
}

std::optional<Words> Config::get_paths(const std::string& variable, std::string_view section, std::string_view key,
                                       std::string_view separator) const {
    std::optional<std::string> value = value_of(environment, variable);
    const bool from_file = value->empty();
    // Ansible leaves the quotes on a list of paths.
    if (from_file) value = ini.get(section, key);
    if (!value) return std::nullopt;
    Words paths;
    for (const auto& item : split_list(*value, separator)) {
        paths.push_back(os::expand_path(replace_all(strip_like_python(item), "{{CWD}}", folder),
                                        from_file ? os::parent_folder(path) : folder, environment));
    }
    return paths;
}

bool Config::sets_iapssh_up() const {
    return std::any_of(ini.sections.begin(), ini.sections.end(), [](auto& one) { return one.name == "iapssh"; }) ||
           after_last(get("", "ssh_connection", "ssh_executable").value_or(""), '/') == "iapssh" ||
           get("", "defaults", "transport") == "iapssh";
}

Words Config::default_inventory() const {
    if (auto sources = get_paths("ANSIBLE_INVENTORY", "defaults", "inventory", ",")) return *sources;
    const std::string fallback = "/etc/ansible/hosts";
    // Packages install one that is all comments.
    const Words lines = split_list(os::read_file(fallback).value_or(""), "\n");
    const bool has_hosts = std::any_of(lines.begin(), lines.end(), [](auto& line) { return !line.starts_with('#'); });
    return has_hosts || os::is_folder(fallback) ? Words{fallback} : Words{};
}

Config load_config(const std::string& folder, const os::Environment& environment, bool must_own) {
    Config config{.folder = folder, .environment = environment};
    Words candidates;
    if (const auto named = value_of(environment, "ANSIBLE_CONFIG"); !named.empty()) {
        const std::string path = os::expand_path(named, folder, environment);
        candidates.push_back(os::is_folder(path) ? path + "/ansible.cfg" : path);
    }

    const std::string local = os::absolute_path("ansible.cfg", folder);
    const auto folder_info = os::file_info(folder);
    const auto local_info = os::file_info(local);
    config.folder_trusted = folder_info && (folder_info->permissions & 02U) == 0 &&
                            (!must_own || (folder_info->mine && (!local_info || local_info->mine)));
    if (config.folder_trusted) {
        candidates.push_back(local);
    } else if (local_info && !(!candidates.empty() && os::is_readable(candidates.front()))) {
        config.ignored = local;
    }
    append(candidates, {os::expand_path("~/.ansible.cfg", folder, environment), "/etc/ansible/ansible.cfg"});

    for (const auto& candidate : candidates) {
        if (!os::is_readable(candidate)) continue;
        const auto text = os::read_file(candidate);
        if (!text) throw errno_error("read " + candidate);
        config.path = candidate;
        refuse_lone_returns(*text, candidate, {"iapssh", "gcloud"});
        config.ini = parse_ini(*text, candidate, true);
        break;
    }
    return config;
}

Config load_project_config(const std::string& folder, os::Environment environment) {
    Config here = load_config(folder, environment, true);
    if (!value_of(environment, "ANSIBLE_CONFIG").empty() || os::exists(folder + "/ansible.cfg")) return here;
    // Its relative paths were typed here.
    if (const auto sources = here.get_paths("ANSIBLE_INVENTORY", "", "", ",")) {
        environment["ANSIBLE_INVENTORY"] = join(*sources, ",");
    }
    for (std::string above = folder; above != "/";) {
        above = os::parent_folder(above);
        const std::string path = os::absolute_path("ansible.cfg", above);
        const auto info = os::file_info(path);
        if (!info || !info->mine || !contains(os::read_file(path).value_or(""), "iapssh")) continue;
        Config found = load_config(above, environment, true);
        if (found.path == path && found.sets_iapssh_up()) return found;
    }
    return here;
}

}  // namespace iapssh::ansible

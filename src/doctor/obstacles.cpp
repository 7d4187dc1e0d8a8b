#include "iapssh/doctor/obstacles.hpp"

#include <deque>

#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/gcloud/proxy_command.hpp"
#include "iapssh/os/command.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/resolve/patterns.hpp"
#include "iapssh/resolve/resolver.hpp"

namespace iapssh::doctor {
namespace {

constexpr std::size_t most_files = 20'000;

bool pipelines(const ansible::HostVars& host, const ansible::Config& config) {
    const auto setting = [&](const char* variable, const char* section) {
        return config.get(variable, section, "pipelining").value_or("");
    };
    return parse_bool(first_set({host.pipelining.value, setting("ANSIBLE_SSH_PIPELINING", "ssh_connection"),
                                 setting("ANSIBLE_PIPELINING", "connection"), setting("", "defaults")}))
        .value_or(false);
}

bool is_behind_iap(const ansible::HostVars& host, const resolve::Rules& rules) {
    return !parse_bool(host.direct.value).value_or(false) && !resolve::matches(rules.direct, host.name) &&
           host.name != "localhost" && host.connection.value != "local";
}

bool has_delegated_synchronize(std::string_view text) {
    std::string task;
    for (const auto& line : split_list(text, "\n")) {
        if (line.starts_with("- ") && contains(line, ":") && !line.starts_with("- -") && !line.starts_with("- \"")) {
            task.clear();
        }
        if (!line.starts_with('#')) task += line + "\n";
        if (contains(task, "synchronize:") && contains(task, "delegate_to:")) return true;
    }
    return false;
}

bool mentions_project(const std::string& path) {
    const std::string text = lower(os::read_start(path, std::size_t{1} << 20).value_or(""));
    const Words lines = text.starts_with("#!") && !contains(text, "iapssh") ? split_list(text, "\n") : Words{};
    return std::any_of(lines.begin(), lines.end(), [](const std::string& line) {
        return !line.starts_with('#') && (contains(line, "project") || contains(line, "--configuration") ||
                                          contains(line, "cloudsdk_active_config_name"));
    });
}

Words obstacles_of(const ansible::HostVars& host, const ansible::Config& config) {
    Words found;
    const std::string connection = after_last(host.connection.value, '.');
    if (has_word({"iap", "paramiko", "paramiko_ssh", "libssh"}, connection)) {
        found.push_back(sformat("ansible_connection is {}, so Ansible does not use iapssh", host.connection.value));
    } else if (connection == "ssh" && config.get("ANSIBLE_TRANSPORT", "defaults", "transport") == "iapssh") {
        found.emplace_back("ansible_connection is ssh, so Ansible does not use iapssh's plugin");
    }
    for (const auto& variable : host.executables) {
        if (after_last(variable.value, '/') == "iap" + between(variable.name, "_", "_")) continue;
        found.push_back(sformat("{} is {}, so Ansible does not use iapssh", variable.name,
                                first_set({variable.value, "a template"})));
    }
    const Words arguments = gcloud::split_words(lower(host.ssh_args));
    if ((has_word(arguments, "-tt") || contains(lower(host.ssh_args), "requesttty=force")) && pipelines(host, config)) {
        found.emplace_back("-tt in ansible_ssh_args or its like makes pipelined modules hang");
    }
    return found;
}

}  // namespace

std::vector<Obstacle> obstacles_in(const ansible::Listing& listing, const ansible::Config& config,
                                   const resolve::Rules& rules) {
    std::map<std::string, Words> hosts_by_obstacle;
    std::size_t count = 0;
    for (const auto& host : listing.hosts) {
        if (!is_behind_iap(host, rules)) continue;
        ++count;
        for (const auto& text : obstacles_of(host, config)) hosts_by_obstacle[text].push_back(host.name);
    }
    std::vector<Obstacle> obstacles;
    obstacles.reserve(hosts_by_obstacle.size());
    for (const auto& [text, hosts] : hosts_by_obstacle) {
        obstacles.push_back({"for " + join_some(hosts, 3) + ", " + text, hosts.size() == count});
    }
    return obstacles;
}

Words hosts_without_project(const ansible::Listing& listing, const ansible::Config& config,
                            const resolve::Rules& rules) {
    Words hosts;
    if (rules.claims.winner(resolve::Part::project) != nullptr) return hosts;
    for (const auto& host : listing.hosts) {
        if (!is_behind_iap(host, rules)) continue;
        const resolve::Claims claims = resolve::make_host(host, config.environment).claims;
        if (claims.winner(resolve::Part::project) == nullptr) hosts.push_back(host.name);
    }
    return hosts;
}

std::string describe_guess(const ansible::Listing& listing, const ansible::Config& config, const resolve::Rules& rules,
                           const std::string& usual) {
    const Words hosts = hosts_without_project(listing, config, rules);
    if (hosts.empty()) return {};
    Words projects;
    for (const auto& host : listing.hosts) {
        const std::string project = resolve::make_host(host, config.environment).claims.value(resolve::Part::project);
        if (!project.empty() && is_behind_iap(host, rules)) append_new(projects, {project});
    }
    const std::string outcome = !rules.guess           ? "guess = no refuses to connect there"
                                : projects.size() == 1 ? "iapssh guesses the inventory's only one, " + projects[0]
                                : projects.empty() && !usual.empty() ? "iapssh guesses gcloud's default, " + usual
                                                                     : "there is none to guess";
    return sformat("no project is stated for {}, and {}", join_some(hosts, 10), outcome);
}

std::string wrapper_with_project(const ansible::Listing& listing, const ansible::Config& config) {
    std::string programs;
    for (const auto& setting : ansible::executable_settings) {
        programs += " " + config.get("", "ssh_connection", setting.key).value_or("");
    }
    Words arguments = {config.get("", "ssh_connection", "ssh_args").value_or(""),
                       config.get("", "ssh_connection", "ssh_common_args").value_or("")};
    for (const auto& host : listing.hosts) append_new(arguments, {host.ssh_args});
    for (const auto& text : arguments) {
        if (const auto at = lower(text).find("proxycommand"); at != std::string::npos) {
            programs += " " + text.substr(at);
        }
    }
    for (const auto& word : split_list(programs, " \t\n='\"")) {
        // gcloud's own launcher is a script too, and its flags are followed.
        if (after_last(word, '/') == "gcloud") continue;
        const std::string path = contains(word, "/") ? os::expand_path(word, config.folder, config.environment)
                                                     : os::find_program(word).value_or("");
        if (!os::reads_once(path) && mentions_project(path)) return word;
    }
    return {};
}

std::string suggest_pipelining(const ansible::Listing& listing, const ansible::Config& config,
                               const resolve::Rules& rules) {
    const auto lacks_it = [&](const ansible::HostVars& host) {
        return is_behind_iap(host, rules) && !pipelines(host, config);
    };
    const bool is_off =
        listing.hosts.empty() ? lacks_it({}) : std::any_of(listing.hosts.begin(), listing.hosts.end(), lacks_it);
    if (!is_off || contains(config.get("ANSIBLE_STRATEGY", "defaults", "strategy").value_or(""), "mitogen")) return {};
    return "pipelining is off, so each task takes several ssh calls more: set 'pipelining = True' under "
           "[ssh_connection]";
}

std::string unserved_synchronize(const std::string& folder, bool has_plugin) {
    std::deque<std::string> paths = {folder};
    for (std::size_t seen = 0; !paths.empty() && seen < most_files; ++seen, paths.pop_front()) {
        const std::string& path = paths.front();
        for (const auto& name : os::list_folder(path)) {
            if (!name.starts_with('.') && name != "ansible_collections") paths.push_back(path + "/" + name);
        }
        if (!path.ends_with(".yml") && !path.ends_with(".yaml")) continue;
        const os::MappedFile file(path);
        if (!contains(file.bytes(), "synchronize:") || contains(file.bytes(), "--rsh")) continue;
        if (!has_plugin || has_delegated_synchronize(file.bytes())) return path;
    }
    return {};
}

}  // namespace iapssh::doctor

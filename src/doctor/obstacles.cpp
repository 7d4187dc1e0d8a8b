#include "iapssh/doctor/obstacles.hpp"

#include "iapssh/ansible/plugin.hpp"
#include "iapssh/ansible/project.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::doctor {
namespace {

bool pipelines(const ansible::HostVars& host, const ansible::Config& config) {
    const auto setting = [&](const char* variable, const char* section) {
        return config.get(variable, section, "pipelining").value_or("");
    };
    return parse_bool(first_set({host.pipelining.value, setting("ANSIBLE_SSH_PIPELINING", "ssh_connection"),
                                 setting("ANSIBLE_PIPELINING", "connection"), setting("", "defaults")}))
        .value_or(false);
}

bool is_behind_iap(const ansible::HostVars& host, const resolve::Rules& rules) {
    return host.connection.value != "local" && !rules.is_direct(resolve::make_host(host));
}

bool has_forced_terminal(const ansible::HostVars& host) {
    return has_word(shell_split(host.ssh_args), "-tt") || contains(lower(host.ssh_args), "requesttty=force");
}

bool has_delegated_synchronize(std::string_view text) {
    std::string task;
    for (const auto& line : split_list(text, "\n")) {
        if (line.starts_with("- ") && contains(line, ":") && !line.starts_with("- -") && !line.starts_with("- \"")) {
            task.clear();
        }
        if (!line.starts_with('#')) task += line + "\n";
        const std::string delegate = between(task, "delegate_to:", "\n");
        const bool stays = contains(delegate, "localhost") || contains(delegate, "127.0.0.1") ||
                           contains(delegate, "inventory_hostname");
        if (contains(task, "synchronize:") && !delegate.empty() && !stays) return true;
    }
    return false;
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
    if (has_forced_terminal(host) && pipelines(host, config)) {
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

std::string why_plugin_is_hidden(const ansible::Config& config) {
    const std::string own = ansible::projects_plugin(config);
    const std::string found = ansible::find_plugin(config, "connection", ansible::plugin_file);
    if (own.empty() || ansible::is_written_by_init(os::read_file(found).value_or(""))) return {};
    const bool by_variable = !value_of(config.environment, "ANSIBLE_CONNECTION_PLUGINS").empty();
    return sformat("Ansible will miss {}, and a playbook that runs without it is refused. Put its folder first in {}",
                   own,
                   by_variable ? "ANSIBLE_CONNECTION_PLUGINS, which replaces the list in ansible.cfg"
                               : "connection_plugins in ansible.cfg");
}

std::string Refusal::text() const {
    return sformat("{} would be refused{}: {}", join_some(hosts, 20),
                   only_by_hand ? " by hand, where Ansible does not work its variables out" : "", error.what());
}

std::vector<Refusal> refusals_in(const ansible::Listing& listing, resolve::Resolver& resolver) {
    const ansible::Config& config = resolver.catalog().inventory().config;
    const bool has_plugin = !ansible::projects_plugin(config).empty();
    std::vector<Refusal> refusals;
    for (const auto& variables : listing.hosts) {
        if (!has_word({"", "ssh", "smart", "iapssh"}, after_last(variables.connection.value, '.'))) continue;
        resolve::Host host = resolve::make_host(variables, config.environment);
        host.unread = listing.problem;
        try {
            resolver.locate({.operands = {host.name}}, host);
        } catch (const Error& error) {
            // Without the plugin, iapssh gets only ssh's arguments rendered.
            const std::string& cause = error.cause();
            const bool only_by_hand =
                is_template(cause) || (has_plugin && (contains(cause, "cannot render") || contains(cause, "vault")));
            auto same = std::find_if(refusals.begin(), refusals.end(),
                                     [&](const Refusal& one) { return one.error.cause() == cause; });
            if (same == refusals.end()) same = refusals.insert(same, {{}, error, only_by_hand});
            same->hosts.push_back(host.name);
        }
    }
    return refusals;
}

bool forces_terminal(const ansible::Listing& listing) {
    return has_forced_terminal(listing.any_host) ||
           std::any_of(listing.hosts.begin(), listing.hosts.end(), has_forced_terminal);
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
    for (const auto& path : ansible::files_under({folder})) {
        if (!path.ends_with(".yml") && !path.ends_with(".yaml")) continue;
        const os::MappedFile file(path);
        if (!contains(file.bytes(), "synchronize:") || contains(file.bytes(), "--rsh")) continue;
        if (!has_plugin || has_delegated_synchronize(file.bytes())) return path;
    }
    return {};
}

}  // namespace iapssh::doctor

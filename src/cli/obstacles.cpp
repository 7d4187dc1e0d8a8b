#include "cli/obstacles.hpp"

#include <deque>

#include "iapssh/base/format.hpp"
#include "iapssh/gcloud/proxy_command.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/resolve/resolver.hpp"

namespace iapssh::cli {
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
                                   const Words& direct) {
    std::map<std::string, Words> hosts_by_obstacle;
    std::size_t count = 0;
    for (const auto& host : listing.hosts) {
        if (parse_bool(host.direct.value).value_or(false) || resolve::matches(direct, host.name) ||
            host.name == "localhost" || host.connection.value == "local") {
            continue;
        }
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

std::string unserved_synchronize(const std::string& folder) {
    std::deque<std::string> paths = {folder};
    for (std::size_t seen = 0; !paths.empty() && seen < most_files; ++seen, paths.pop_front()) {
        const std::string& path = paths.front();
        for (const auto& name : os::list_folder(path)) {
            if (!name.starts_with('.') && name != "ansible_collections") paths.push_back(path + "/" + name);
        }
        if (!path.ends_with(".yml") && !path.ends_with(".yaml")) continue;
        const os::MappedFile file(path);
        if (contains(file.bytes(), "synchronize:") && !contains(file.bytes(), "--rsh")) return path;
    }
    return {};
}

}  // namespace iapssh::cli

#include "iapssh/ansible/hosts.hpp"

#include <set>

#include "ansible/renderer.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::ansible {
namespace {

// gcp_project, google_cloud_project, gce_project_id, project_id and the like.
bool may_name_a_project(std::string_view name) {
    for (const std::string_view ending : {"project", "project_id", "projectid", "project_name"}) {
        if (!name.ends_with(ending) || name == "ansible_gcloud_project") continue;
        if (name == ending) return ending.ends_with("id");
        if (contains(name, "gcp") || contains(name, "gce") || contains(name, "gcloud") || contains(name, "google")) {
            return true;
        }
    }
    return false;
}

// The plugins say how specific a file is by a number at the end of a variable's name: 0 for the group all, and more for
// deeper groups, the host and -e.
struct Layer {
    std::int64_t depth = -1;
    std::string file{};

    void take(std::string_view name, std::string_view prefix, const json::Value& value) {
        if (!name.starts_with(prefix)) return;
        const std::int64_t number = parse_count(name.substr(prefix.size())).value_or(-1);
        if (number > depth) *this = {number, plain(value)};
    }
};

void add_addresses(const json::Value& interfaces, Words& addresses) {
    const auto add = [&](const json::Value& object, std::string_view name) {
        if (auto address = plain(json::at(object, name)); !address.empty()) addresses.push_back(address);
    };
    for (const auto& interface : json::items(interfaces)) {
        add(interface, "networkIP");
        add(interface, "ipv6Address");
        for (const auto& access : json::items(json::at(interface, "accessConfigs"))) add(access, "natIP");
    }
}

HostVars read_host(const std::string& name, const json::Value& variables, const SshArgs& defaults) {
    Renderer renderer(name, variables);
    HostVars host{.name = name,
                  .ansible_host = renderer.first_of({"ansible_ssh_host", "ansible_host"}),
                  .zone = renderer.first_seen({"zone"}),
                  .project = renderer.first_seen({"project"}),
                  .direct = renderer.first_of({"iapssh_direct"}),
                  .user = renderer.first_of({"ansible_ssh_user", "ansible_user"}),
                  .port = renderer.first_of({"ansible_ssh_port", "ansible_port"}),
                  .key_file = renderer.first_of({"ansible_ssh_private_key_file", "ansible_private_key_file"}),
                  .play_project = renderer.first_seen({"iapssh_play_project"}, "the play's variable project"),
                  .play_zone = renderer.first_of({"iapssh_play_zone"}, "the play's variable zone"),
                  .is_unlisted = json::members(variables).contains("iapssh_unlisted"),
                  .via = renderer.first_of({"mitogen_via"}),
                  .group = renderer.first_of({"iapssh_dest_group"}),
                  .region = renderer.first_of({"iapssh_region"}),
                  .network = renderer.first_of({"iapssh_network"}),
                  .gcloud_project = renderer.first_seen({"ansible_gcloud_project"}),
                  .gcloud_zone = renderer.first_of({"ansible_gcloud_zone"}),
                  .gcloud_host = renderer.first_of({"ansible_gcloud_host"}),
                  .gcloud_key_file = renderer.first_of({"ansible_gcloud_private_key_file"}),
                  .connection = renderer.first_of({"ansible_connection"}),
                  .pipelining = renderer.first_of({"ansible_ssh_pipelining", "ansible_pipelining"})};
    const auto add_flag = [&](const char* flag, std::initializer_list<std::string_view> names) {
        if (auto variable = renderer.first_of(names); !variable.name.empty()) {
            host.gcloud_flags.emplace_back(flag, variable);
        }
    };
    add_flag("gcloud-executable", {"ansible_gcloud_executable"});
    add_flag("configuration", {"ansible_gcloud_configuration"});
    add_flag("account", {"ansible_gcloud_account"});
    add_flag("access-token-file", {"ansible_access_token_file"});
    add_flag("known-hosts-file",
             {"ansible_ssh_known_hosts_file", "ansible_gcloud_known_hosts_file", "ansible_known_hosts_file"});
    for (const char* executable : {"ansible_ssh_executable", "ansible_scp_executable", "ansible_sftp_executable"}) {
        if (auto variable = renderer.first_of({executable}); !variable.name.empty()) {
            host.executables.push_back(variable);
        }
    }
    for (const auto& [variable, otherwise] : defaults) {
        const json::Value& own = json::at(variables, variable);
        host.ssh_args += " " + renderer.render_partly(own.is_null() ? otherwise : plain(own));
    }
    Layer project;
    Layer vault;
    for (const auto& member : json::members(variables)) {
        const std::string_view key = member.key();
        project.take(key, "iapssh_project_at_", member.value());
        vault.take(key, "iapssh_vault_at_", member.value());
        // gcp_compute puts its vars_prefix before every name.
        if (key.ends_with("selfLink")) {
            const std::string prefix(key.substr(0, key.rfind("selfLink")));
            const bool is_lone = !prefix.empty() && !json::members(variables).contains(prefix + "networkInterfaces");
            (is_lone ? host.lone_links : host.self_links).push_back(renderer.first_of({key}));
        }
        if (key.ends_with("networkInterfaces")) add_addresses(member.value(), host.addresses);
        const std::string text = plain(member.value());
        const bool is_a_link = contains(text, "projects/") && contains(text, "/zones/") && !contains(text, " ");
        if (!may_name_a_project(lower(key)) && !is_a_link) continue;
        if (auto variable = renderer.first_of({key}); !variable.name.empty()) host.other_projects.push_back(variable);
    }
    host.project.file = first_set({project.file, "the inventory"});
    host.zone.file = "the inventory";
    host.project_is_everyones = project.depth <= 0;
    if (vault.depth > (host.project.name.empty() ? -1 : std::max<std::int64_t>(project.depth, 0))) {
        host.vault = vault.file;
    }
    return host;
}

using GroupsByHost = std::map<std::string, Words>;

// Puts the hosts of `inner`, and of all below it, into `group`.
void add_members(const json::Value& listing, const std::string& group, const std::string& inner,
                 std::set<std::string>& seen, GroupsByHost& groups) {
    if (!seen.insert(inner).second) return;
    for (const auto& host : json::items(json::at(json::at(listing, inner), "hosts"))) {
        Words& own = groups[plain(host)];
        if (group != "all" && (own.empty() || own.back() != group)) own.push_back(group);
    }
    for (const auto& child : json::items(json::at(json::at(listing, inner), "children"))) {
        add_members(listing, group, plain(child), seen, groups);
    }
}

// Python writes YAML's .nan and .inf as bare words, which are not JSON. No string of the listing runs to a line's end.
std::string without_non_numbers(std::string listing) {
    for (const std::string word : {"NaN", "Infinity"}) {
        listing = replace_all(replace_all(listing, word + "\n", "0\n"), word + ",\n", "0,\n");
    }
    return listing;
}

}  // namespace

HostVars parse_host(const std::string& name, const Words& assignments) {
    boost::json::object variables;
    for (const auto& assignment : assignments) {
        const auto equals = assignment.find('=');
        if (equals == std::string::npos) {
            throw Error("'" + assignment + "' is not NAME=VALUE", "Correct it", Fault::usage);
        }
        const std::string variable = assignment.substr(0, equals);
        const std::string value = assignment.substr(equals + 1);
        variables[variable] =
            variable.ends_with("networkInterfaces") ? json::parse(value).value_or(nullptr) : value.c_str();
    }
    return read_host(name, variables, {});
}

std::vector<HostVars> parse_hosts(const std::string& listing, const SshArgs& defaults, Words* all_groups) {
    // Plugins may print before the listing does, and after.
    const auto start = listing.starts_with('{') ? 0 : listing.find("\n{") + 1;
    const std::string_view rest = std::string_view(listing).substr(start);
    const std::string_view text = rest.substr(0, rest.rfind('}') + 1);
    auto document = json::parse(text);
    if (!document) document = json::parse(without_non_numbers(std::string(text)));
    if (!document || !document->is_object()) {
        throw Error(
            sformat("ansible-inventory printed something other than JSON nested at most {} deep", json::max_depth),
            "Run 'ansible-inventory --list' to see it");
    }

    // A host without variables stands only in its groups.
    const json::Value& hostvars = json::at(json::at(*document, "_meta"), "hostvars");
    GroupsByHost names;
    for (const auto& member : json::members(hostvars)) names.emplace(member.key(), Words{});
    for (const auto& group : document->get_object()) {
        std::set<std::string> seen;
        add_members(*document, group.key(), group.key(), seen, names);
        if (all_groups != nullptr && group.key() == "all") {
            all_groups->insert(all_groups->end(), seen.begin(), seen.end());
        }
    }
    if (names.size() > max_hosts) {
        throw Error(sformat("the inventory has {} hosts, beyond the limit of {}", names.size(), max_hosts),
                    "Split it, or set iapssh's 'inventory' to a part of it");
    }
    std::vector<HostVars> hosts;
    hosts.reserve(names.size());
    for (auto& [name, groups] : names) {
        hosts.push_back(read_host(name, json::at(hostvars, name), defaults));
        hosts.back().groups = std::move(groups);
    }
    return hosts;
}

}  // namespace iapssh::ansible

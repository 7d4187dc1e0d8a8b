#include "iapssh/resolve/catalog.hpp"

#include <algorithm>
#include <set>

#include "iapssh/base/format.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"
#include "resolve/cached_index.hpp"

namespace iapssh::resolve {
namespace {

constexpr Seconds shell_lifetime{300};
constexpr const char* inventory_name = "inventory";

// Ansible dials `word`, whatever the host is called.
Host told_host(const Words& assignments, const std::string& word) {
    ansible::HostVars variables = ansible::parse_host(word, assignments);
    if (!variables.ansible_host.name.empty()) variables.ansible_host = {variables.ansible_host.name, word};
    // Plays use this name for other things, such as firewalld's zones.
    if (variables.zone.name == "zone" && variables.zone.problem.empty() && !variables.zone.value.empty() &&
        !gce::is_zone(after_last(variables.zone.value, '/'))) {
        variables.zone = {};
    }
    Host host = make_host(variables);
    host.name = first_set({value_of(os::parse_environment(assignments), "inventory_hostname"), word});
    return host;
}

ansible::Listing told_listing(const std::string& path) {
    ansible::Listing listing;
    listing.hosts = ansible::parse_hosts(os::read_file(path).value_or(""));
    return listing;
}

os::Store cache_for(const ansible::Inventory& inventory, const std::string& stamp) {
    Words parts = inventory.sources;
    parts.push_back(inventory.config.folder);
    if (!inventory.run) return os::Store("caches/shell-" + digest({digest(parts), stamp}), shell_lifetime);
    const os::Process& run = inventory.run->process;
    if (inventory.told) parts.clear();  // rsync runs in another folder
    append(parts, run.argv);
    return os::Store(sformat("caches/run-{}-{}-{}", run.id, run.started, digest(parts)));
}

std::string digest_of(const Dictionary& values) {
    Words assignments;
    for (const auto& [name, value] : values) assignments.push_back(name + "=" + value);
    return digest(assignments);
}

std::string digest_of(const Words& variables, os::Environment environment) {
    std::erase_if(environment, [&](const auto& entry) { return !has_word(variables, entry.first); });
    return digest_of(environment);
}

void add_to_summary(Summary& summary, const Host& host) {
    const Claims& claims = host.claims;
    for (const auto& project : claims.values(Part::other_project)) {
        if (!has_word(summary.any_host.claims.values(Part::other_project), project)) {
            summary.any_host.claims.state(Part::other_project, Source::variable, project);
        }
    }
    // Whatever host is missing could be one whose name is unknown, and that one could be anywhere.
    const Claim* dialled = claims.is_from(Part::vm, Source::ansible_host) ? claims.winner(Part::vm) : nullptr;
    const Claim* project = claims.is_direct() ? nullptr : claims.winner(Part::project);
    for (const Claim* claim : {dialled, project}) {
        if (summary.problem.empty() && claim != nullptr && !claim->problem.empty()) {
            summary.problem = "for " + host.name + ", " + claim->problem;
        }
    }
    if (project != nullptr && project->is_usable()) append_new(summary.projects, {project->value});
    ++summary.hosts;
}

}  // namespace

void sweep_caches() {
    const os::Store caches("caches");
    for (const auto& name : caches.older_than(shell_lifetime * 2)) {
        const Words parts = split(name, '-');
        if (parts.size() != 4 || !os::is_running(static_cast<int>(parse_count(parts[1]).value_or(0)), parts[2])) {
            caches.erase(name);
        }
    }
}

Catalog::Catalog(const ansible::Inventory& inventory, os::Runner& runner, Clock& clock)
    : inventory_(inventory),
      runner_(runner),
      clock_(clock),
      stamp_(digest({ansible::stamp_of(inventory)})),
      cache_(cache_for(inventory, stamp_)),
      created_(clock.unix_nanoseconds()) {}

bool Catalog::has_current_host_vars(const Index& index) const {
    return inventory_.told || index.header()->host_vars == digest_of(ansible::host_vars_stamps(inventory_));
}

Index::Table Catalog::read(Index::Header& header) {
    const os::Environment& environment = inventory_.config.environment;
    const Dictionary stamps = inventory_.told ? Dictionary{} : ansible::host_vars_stamps(inventory_);
    header.stamp = stamp_;
    header.host_vars = digest_of(stamps);
    const os::MappedFile file(cache_.path(inventory_name));
    if (const auto last = Index(file.bytes()).header(); last && inventory_.run && !inventory_.told) {
        header.edits = last->edits;
        if (last->stamp != header.stamp || last->host_vars != header.host_vars) {
            cache_.put(sformat("{}-{}", inventory_name, header.edits++), file.bytes());
        }
    }

    const ansible::Listing listing =
        inventory_.told ? told_listing(inventory_.told_hosts) : ansible::read_inventory(inventory_, runner_);
    Summary& summary = header.summary;
    summary.unread = listing.problem;
    summary.any_host = make_host(listing.any_host, environment);
    summary.variables = os::variables_in(listing.any_host.ssh_args);
    Index::Table table;
    for (const auto& variables : listing.hosts) {
        Host host = make_host(variables, environment);
        host.stamp = value_of(stamps, host.name);
        append_new(summary.variables, os::variables_in(variables.ssh_args));
        add_to_summary(summary, host);
        for (const auto& alias : aliases_of(variables, host)) table[alias].push_back(host);
    }
    std::sort(summary.projects.begin(), summary.projects.end());
    summary.values = digest_of(summary.variables, environment);
    return table;
}

bool Catalog::sees_other_hosts() const {
    return !inventory_.told || os::exists(inventory_.told_hosts);
}

void Catalog::consult_inventory(const Accept& accept) {
    if (!sees_other_hosts()) {
        throw Error("the answer depends on the other hosts, which the plugin has not told",
                    "Run 'iapssh init --plugin' if it is an old one, or correct this host's project and zone",
                    Fault::unseen_hosts);
    }
    if (inventory_.sources.empty() && !inventory_.told) return;
    // This is Ansible's work and not a connection's, so it has a limit of its own.
    Deadline deadline(clock_, ansible::inventory_time_limit);
    const auto accept_if_current = [&](const Index& index, bool just_built) {
        const Index::Header& header = *index.header();
        return header.stamp == stamp_ &&
               header.summary.values == digest_of(header.summary.variables, inventory_.config.environment) &&
               accept(index, just_built);
    };
    consult(
        cache_, inventory_name, created_, [&](Index::Header& header) { return read(header); }, accept_if_current,
        deadline);
}

std::vector<Host> Catalog::hosts_for(const std::string& word, Again again) {
    if (inventory_.told) return {told_host(*inventory_.told, word)};
    std::vector<Host> hosts;
    std::int64_t edits = 0;
    consult_inventory([&](const Index& index, bool just_built) {
        auto found = index.find(lookup_key(word));
        if (!found) return false;
        hosts = std::move(*found);
        edits = index.header()->edits;
        const auto edited = [&](const Host& host) {
            return ansible::host_vars_stamp(inventory_, host.name) != host.stamp;
        };
        if (hosts.empty() ? !has_current_host_vars(index) : std::any_of(hosts.begin(), hosts.end(), edited)) {
            return false;
        }
        if (again == Again::never || (again == Again::if_missing && !hosts.empty())) return true;
        const std::string asked_again = note({"again", word});
        if (just_built) cache_.try_put(asked_again, "");
        return just_built || cache_.has(asked_again);
    });
    earlier_.clear();
    while (edits-- > 0) {
        const os::MappedFile file(cache_.path(sformat("{}-{}", inventory_name, edits)));
        const auto found = Index(file.bytes()).find(lookup_key(word)).value_or(std::vector<Host>{});
        // A host that the files no longer have is called only by an Ansible that has not read them again.
        auto& list = hosts.empty() ? hosts : earlier_;
        list.insert(list.end(), found.begin(), found.end());
    }
    return hosts;
}

std::vector<Host> Catalog::namesakes_of(const std::string& name) {
    std::optional<std::vector<Host>> hosts;
    consult_inventory([&](const Index& index, bool /*just_built*/) {
        return (hosts = index.find(name)) && has_current_host_vars(index);
    });
    return hosts.value_or(std::vector<Host>{});
}

std::vector<Host> Catalog::all_hosts(bool fresh) {
    std::vector<Host> hosts;
    consult_inventory([&](const Index& index, bool just_built) {
        const auto table = !just_built && (fresh || !has_current_host_vars(index)) ? std::nullopt : index.read_all();
        if (!table) return false;
        for (const auto& [key, found] : *table) {
            for (const auto& host : found) {
                if (lookup_key(host.name) == key) hosts.push_back(host);
            }
        }
        return true;
    });
    return hosts;
}

std::optional<Summary> Catalog::summary() {
    if (inventory_.told && inventory_.told_hosts.empty()) return Summary{1, inventory_.told_projects};
    std::optional<Summary> summary;
    consult_inventory([&](const Index& index, bool /*just_built*/) {
        summary = index.header()->summary;
        return has_current_host_vars(index);
    });
    return summary;
}

Words Catalog::known_names() const {
    std::set<std::string> names;
    for (const auto& name : os::list_folder(cache_.folder())) {
        if (name != inventory_name && !name.starts_with("list-")) continue;
        const os::MappedFile file(cache_.path(name));
        for (const auto& [key, hosts] : Index(file.bytes()).read_all().value_or(Index::Table{})) {
            if (!key.empty()) names.insert(key);
            for (const auto& host : hosts) names.insert(host.groups.begin(), host.groups.end());
        }
    }
    return {names.begin(), names.end()};
}

}  // namespace iapssh::resolve

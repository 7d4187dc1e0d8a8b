#include "iapssh/resolve/catalog.hpp"

#include <algorithm>
#include <set>

#include "iapssh/base/format.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::resolve {
namespace {

constexpr Seconds shell_lifetime{300};
constexpr const char* inventory_name = "inventory";

// Ansible dials `word`, whatever the host is called.
Host plugins_host(const Words& assignments, const std::string& word) {
    ansible::HostVars variables = ansible::parse_host(word, assignments);
    if (!variables.ansible_host.name.empty()) variables.ansible_host = {variables.ansible_host.name, word};
    Host host = make_host(variables);
    host.name = word;
    return host;
}

os::Store cache_for(const ansible::Inventory& inventory, const std::string& stamp) {
    Words parts = inventory.sources;
    parts.push_back(inventory.config.folder);
    if (!inventory.run) return os::Store("caches/shell-" + digest({digest(parts), stamp}), shell_lifetime);
    const os::Process& run = inventory.run->process;
    if (inventory.plugin_vars) parts.clear();  // rsync runs in another folder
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

// Ansible fails to parse a folder without a source, and a YAML file with only comments.
bool is_blank(const std::string& source) {
    if (os::is_folder(source)) {
        const Words names = os::list_folder(source);
        return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
            return name.starts_with('.') || name.ends_with(".md") || has_word({"group_vars", "host_vars"}, name) ||
                   (!os::is_folder(source + "/" + name) && is_blank(source + "/" + name));
        });
    }
    if (os::reads_once(source)) return false;
    const Words lines = split_list(os::read_file(source).value_or("unread"), "\n");
    return std::all_of(lines.begin(), lines.end(),
                       [](auto& line) { return line.starts_with('#') || line == "---" || line == "{}"; });
}

// Why a host that seems to be missing from the listing may not be.
std::string why_incomplete(const ansible::Inventory& inventory, const ansible::Listing& listing) {
    if (!listing.problem.empty()) return listing.problem;
    // gcp_compute lists nothing when Google fails. A static file that is empty has no hosts.
    if (listing.hosts.empty() && ansible::is_dynamic(inventory)) {
        return "the inventory " + join(inventory.sources, ", ") + " came back empty, so the project is unknown";
    }
    for (const auto& host : listing.hosts) {
        if (!host.ansible_host.problem.empty()) return "for " + host.name + ", " + host.ansible_host.problem;
    }
    return {};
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
    return index.header()->host_vars == digest_of(ansible::host_vars_stamps(inventory_));
}

Index::Table Catalog::read(Index::Header& header) {
    const os::Environment& environment = inventory_.config.environment;
    const Dictionary stamps = ansible::host_vars_stamps(inventory_);
    header.stamp = stamp_;
    header.host_vars = digest_of(stamps);
    const os::MappedFile file(cache_.path(inventory_name));
    if (const auto last = Index(file.bytes()).header(); last && inventory_.run) {
        header.edits = last->edits;
        if (last->stamp != header.stamp || last->host_vars != header.host_vars) {
            cache_.put(sformat("{}-{}", inventory_name, header.edits++), file.bytes());
        }
    }

    ansible::Listing listing = ansible::read_inventory(inventory_, runner_, asks_for_vault_);
    if (listing.hosts.empty() && std::all_of(inventory_.sources.begin(), inventory_.sources.end(), is_blank)) {
        listing.problem.clear();
    }
    Summary& summary = header.summary;
    summary.unread = listing.problem;
    summary.groups = listing.groups;
    summary.any_host = make_host(listing.any_host, environment);
    summary.any_host.unread = why_incomplete(inventory_, listing);
    summary.variables = os::variables_in(listing.any_host.ssh_args);
    Index::Table table;
    for (const auto& variables : listing.hosts) {
        Host host = make_host(variables, environment);
        host.stamp = value_of(stamps, host.name);
        append_new(summary.variables, os::variables_in(variables.ssh_args));
        host.unread = listing.problem;
        if (const auto project = host.vm().project; !project.empty()) append_new(summary.projects, {project});
        for (const auto& alias : aliases_of(variables, host)) table[alias].push_back(host);
    }
    std::sort(summary.projects.begin(), summary.projects.end());
    summary.values = digest_of(summary.variables, environment);
    return table;
}

bool Catalog::ask_for_vault(const std::vector<Host>& hosts) {
    const auto is_in_doubt = [](const Host& host) {
        return !host.vault.empty() && !host.is_direct() && !host.link.is_there() && !host.own.project.is_there() &&
               !host.arguments.place.project.is_there() && !gce::parse_qualified(host.word().value);
    };
    if (asks_for_vault_ || inventory_.run || std::none_of(hosts.begin(), hosts.end(), is_in_doubt) ||
        !os::is_terminal(2) || !os::can_prompt()) {
        return false;
    }
    cache_.erase(inventory_name);
    return asks_for_vault_ = true;
}

void Catalog::consult_inventory(const Accept& accept) {
    if (inventory_.sources.empty()) return;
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
    if (inventory_.plugin_vars) return {plugins_host(*inventory_.plugin_vars, word)};
    std::vector<Host> hosts;
    std::int64_t edits = 0;
    consult_inventory([&](const Index& index, bool just_built) {
        auto found = index.find(Host::lookup_key(word));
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
        const auto found = Index(file.bytes()).find(Host::lookup_key(word)).value_or(std::vector<Host>{});
        // A host that the files no longer have is called only by an Ansible that has not read them again.
        auto& list = hosts.empty() ? hosts : earlier_;
        list.insert(list.end(), found.begin(), found.end());
    }
    return hosts;
}

std::vector<Host> Catalog::all_hosts(bool fresh) {
    const bool may_be_stale = fresh && ansible::is_dynamic(inventory_);
    std::vector<Host> hosts;
    consult_inventory([&](const Index& index, bool just_built) {
        const auto table =
            !just_built && (may_be_stale || !has_current_host_vars(index)) ? std::nullopt : index.read_all();
        if (!table) return false;
        for (const auto& [key, found] : *table) {
            for (const auto& host : found) {
                if (Host::lookup_key(host.name) == key) hosts.push_back(host);
            }
        }
        return true;
    });
    return fresh && ask_for_vault(hosts) ? all_hosts(true) : hosts;
}

std::optional<Summary> Catalog::summary() {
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

// The project of a host that nothing gives one, and how a guess is told.
#include "iapssh/base/format.hpp"
#include "iapssh/os/sockets.hpp"
#include "resolve/place.hpp"

namespace iapssh::resolve {
namespace {

constexpr const char* say_project =
    "Give --project=PROJECT (in a play: in ansible_ssh_common_args), or set 'project' under [iapssh]";
constexpr const char* state_project = "Set 'project' in the inventory, or under [iapssh] in ansible.cfg";

void require_whole(const std::optional<Summary>& summary, const ansible::Inventory& inventory) {
    if (!summary) return;
    if (!summary->unread.empty()) {
        throw Error(summary->unread,
                    "Make 'ansible-inventory --list' work without a warning, or give the host its "
                    "project, as with --project={{ project }} in ansible_ssh_common_args");
    }
    if (summary->hosts == 0 && !inventory.told && (inventory.run || inventory.sources != Words{"/etc/ansible/hosts"})) {
        throw Error("the inventory " + join(inventory.sources, ", ") + " came back empty, so the project is unknown",
                    "See what 'ansible-inventory --list' says, or give --project=PROJECT");
    }
    if (!summary->problem.empty()) {
        throw Error("its project is unknown: " + summary->problem, "Give --project=PROJECT, or correct that host");
    }
}

// Any other address or host name is one machine's, wherever it is looked up.
bool is_private(const std::string& address) {
    if (os::canonical_address(address).empty()) return address.ends_with(".internal") || address.ends_with(".local");
    const Words parts = split(address, '.');
    if (parts.size() != 4) return address.starts_with("f");
    const auto second = parse_count(parts[1]).value_or(0);
    return parts[0] == "10" || (parts[0] == "172" && second / 16 == 1) || (parts[0] == "192" && second == 168) ||
           (parts[0] == "100" && second / 64 == 1);
}

// The one project among them that has the host's VM; empty if none has.
std::string only_holder(const Claims& claims, const Words& projects, Catalog& catalog, Instances& instances,
                        Deadline& deadline) {
    const std::string key = claims.value(Part::vm);
    const std::string zone = claims.value(Part::zone);
    const std::string chosen = catalog.note({"chosen", key, zone, join(projects, " ")});
    if (auto known = catalog.cache().get(chosen); has_word(projects, known)) return known;
    Words holders;
    Words labels;
    for (const auto& project : projects) {
        try {
            const Instances::Listed listed = instances.listed(project, key, false, deadline);
            if (listed.hosts.empty()) listed.require_whole();
            for (const auto& entry : listed.hosts) {
                if (!zone.empty() && entry.claims.vm().zone != zone) continue;
                labels.push_back(entry.claims.vm().label());
                append_new(holders, {project});
            }
        } catch (const Error& error) {
            throw Error(
                sformat("it may be in {}, and {} cannot be listed: {}", join(projects, " or "), project, error.cause()),
                say_project, error.fault());
        }
    }
    if (holders.size() > 1) throw Error(ambiguous(labels).cause(), say_project);
    if (!holders.empty()) catalog.cache().try_put(chosen, holders.front());
    return first_set(holders);
}

// The projects that something suggests for the host, without stating one.
Words other_projects(const Target& target, Catalog& catalog, const gcloud::Config& config) {
    Words projects = target.host.claims.values(Part::other_project);
    for (const auto& jump : target.host.claims.values(Part::jump_host)) {
        append(projects, projects_of_jump_host(jump, target.question.call, catalog.runner()));
    }
    // Whoever names a configuration may well mean its project.
    if (!config.flags().value("configuration").empty()) projects.push_back(config.get("core/project"));
    return projects;
}

}  // namespace

void require_whole_inventory(Catalog& catalog) {
    require_whole(catalog.summary(), catalog.inventory());
}

void guess_project(Target& target, bool listed, Catalog& catalog, Instances& instances, const Rules& rules,
                   Deadline& deadline) {
    const ansible::Inventory& inventory = catalog.inventory();
    Claims& claims = target.host.claims;
    const Summary summary = catalog.summary().value_or(Summary{});
    if (summary.projects.size() > 1) {
        throw Error("the inventory does not give its project, and names several: " + join_some(summary.projects, 8),
                    say_project);
    }
    const bool from_inventory = summary.projects.size() == 1;
    const std::string of_all = summary.any_host.claims.value(Part::project);
    // Every network has its own 10.0.0.2. What the inventory says of other hosts says nothing of one that a play adds.
    const bool stranger = (!listed || inventory.told) && of_all.empty() && is_private(claims.value(Part::vm));
    if (inventory.run && claims.vm().name.empty() && (!from_inventory || stranger)) {
        throw Error("nothing in the run gives the project of this address, which may belong to some other network",
                    "Set 'project' for the group all or under [iapssh], or list an ordinary host in 'direct'");
    }

    const std::string usual = from_inventory ? summary.projects[0] : instances.config().get("core/project");
    Words projects;
    for (const auto& named : {Words{usual}, other_projects(target, catalog, instances.config())}) {
        for (const auto& project : named) {
            if (gce::is_project(project)) append_new(projects, {project});
        }
    }
    if (projects.empty()) {
        throw Error("no flag, inventory or gcloud default gives its project",
                    "Give --project=PROJECT, or run 'gcloud config set project PROJECT'");
    }
    const bool is_stated = from_inventory && usual == of_all;
    const bool must_choose = projects.size() > 1 && (rules.guess || is_stated);
    const std::string project =
        first_set({must_choose ? only_holder(claims, projects, catalog, instances, deadline) : "", projects.front()});
    const Source source = project != usual ? Source::other_project
                          : is_stated      ? Source::group_all
                          : from_inventory ? Source::other_hosts
                                           : Source::gcloud_default;
    claims.state(Part::project, source, project);
}

void note_guess(Target& target, const ansible::Inventory& inventory, const Rules& rules) {
    const Claim& project = *target.host.claims.winner(Part::project);
    const Claim* zone = target.host.claims.winner(Part::zone);
    const std::string& host = target.question.word;
    std::string cause;
    std::string remedy;
    if (zone != nullptr && zone->source == Source::moved) {
        cause = sformat("{} is not in the zone that the inventory gives, so it is taken to be in {}/{}", host,
                        project.value, zone->value);
        remedy = "Correct the zone of " + host;
    } else if (inventory.embedding && !inventory.chosen && project.source > Source::qualified_name) {
        cause = sformat(
            "the inventory of an Ansible that runs inside another program cannot be seen, so {} is "
            "taken to be in {} ({})",
            host, project.value, project.origin());
        remedy = "Run 'iapssh init --plugin', or name the inventory in IAPSSH_INVENTORY";
    } else if (is_guess(project.source)) {
        cause = sformat(
            "no project is stated for {}, so it is taken to be in {}, {}", host,
            project.source == Source::other_project ? "a project that a variable or jump host names" : project.origin(),
            project.value);
        remedy = state_project;
    } else if (zone != nullptr && is_guess(zone->source)) {
        cause = sformat("no zone is stated for {} and {} cannot be listed, so it is taken to be in {}, {}", host,
                        project.value, zone->origin(), zone->value);
        remedy = "Set 'zone' in the inventory";
    } else {
        return;
    }
    if (!rules.guess) {
        throw Error(
            replace_all(replace_all(cause, ", so ", ", and guess = no forbids that "), " is taken ", " be taken "),
            remedy);
    }
    target.guess = cause + ". " + remedy + ".";
    target.guess_topic = remedy + project.value;
}

}  // namespace iapssh::resolve

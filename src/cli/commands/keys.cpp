#include <algorithm>

#include "base/json.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/suggestions.hpp"
#include "iapssh/cli/dispatch.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/login/enrolled.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::cli {
namespace {

using login::KeyPlace;

struct Holder {
    KeyPlace place;
    session::Backend* backend;
    std::string own_key;
    gce::KeyLines shown{};
    std::optional<Error> failure{};
};

// Each project, VM and profile once.
std::vector<Holder> holders_of(Context& context, const Words& patterns, bool& failed) {
    const auto selected = context.select(patterns, resolve::PlainWord::one_host);
    std::map<Words, Holder> holders;
    for (const auto& [target, failure, word] : selected) {
        if (failure) report(failure->about(target.host.name));
        failed = failed || failure;
        if (failure || target.direct || target.vm.in_group()) continue;
        session::Backend& backend = context.backend(target);
        const auto add = [&](Words key, KeyPlace::Kind kind, const gce::Vm& vm) {
            holders.emplace(std::move(key),
                            Holder{{kind, vm}, &backend, login::public_key(backend.config().key_file())});
        };
        add({"1", target.vm.project}, KeyPlace::Kind::project, {target.vm.project});
        add({"2", target.vm.path()}, KeyPlace::Kind::vm, target.vm);
        add({"3", backend.config().identity()}, KeyPlace::Kind::profile, {target.vm.project});
    }
    std::vector<Holder> all;
    all.reserve(holders.size());
    for (auto& entry : holders) all.push_back(std::move(entry.second));
    return all;
}

void read_all(Context& context, std::vector<Holder>& holders) {
    os::for_each_in_parallel(holders.size(), [&](std::size_t index) {
        Holder& holder = holders[index];
        Deadline deadline(context.clock, Seconds(0));
        try {
            gce::retry(deadline, [&] { login::read_keys(holder.backend->client, holder.place, deadline); });
        } catch (const Error& error) {
            // A project that does not use OS Login need not have its API.
            if (holder.place.kind != KeyPlace::Kind::profile || error.fault() != Fault::api_disabled) {
                holder.failure = error;
            }
        }
    });
}

void print_keys(const std::vector<Holder>& holders, bool as_json, bool removes) {
    std::vector<Words> rows = {{"WHERE", "USER", "KEY", "EXPIRES", "FINGERPRINT"}};
    boost::json::array list;
    for (const auto& holder : holders) {
        const KeyPlace& place = holder.place;
        for (const auto& line : holder.shown) {
            const bool lasts = line.expires == gce::never;
            const std::string expires = lasts ? "never" : format_utc(line.expires);
            const std::string whose = line.blob == holder.own_key ? "yours" : "job";
            rows.push_back({place.label(), line.user,
                            line.made == 0 || whose == "yours" ? whose : whose + " of " + format_utc(line.made),
                            expires, gce::fingerprint_of(line.blob)});
            const bool is_profile = place.kind == KeyPlace::Kind::profile;
            list.push_back(boost::json::object{
                {"where", std::array{"project", "vm", "os-login"}.at(static_cast<std::size_t>(place.kind))},
                {"project", is_profile ? "" : place.vm.project},
                {"zone", place.vm.zone},
                {"vm", place.vm.name},
                {"account", place.account},
                {"user", line.user},
                {"key", whose},
                {"fingerprint", gce::fingerprint_of(line.blob)},
                {"expires", lasts ? json::Value(nullptr) : json::Value(expires)}});
        }
    }
    print(as_json         ? boost::json::serialize(list) + "\n"
          : !list.empty() ? table(rows)
          : removes       ? "No key is to be removed.\n"
                          : "No key of yours or of a job is enrolled there.\n");
}

// What is to be shown, and with `removes` to go. A project comes before its VMs.
void choose_keys(std::vector<Holder>& holders, bool removes, const std::string& user, std::int64_t now) {
    std::map<std::string, const Holder*> projects;
    for (auto& holder : holders) {
        KeyPlace& place = holder.place;
        if (place.kind == KeyPlace::Kind::project) projects[place.vm.project] = &holder;
        const Holder& project = *projects.at(place.vm.project);
        login::cover(place, project.place, project.shown);
        holder.shown = removes ? login::keys_to_remove(place, user, holder.own_key, now) : place.lines;
        std::erase_if(holder.shown, [&](const gce::KeyLine& line) { return !login::is_ours(line, holder.own_key); });
    }
}

void say(const std::string& text) {
    print_error(with_suggestions(printable(text)) + "\n");
}

// An empty list is easily taken for having no key anywhere.
void tell_where(const std::vector<Holder>& holders, const Context& context) {
    Words projects;
    for (const auto& holder : holders) append_new(projects, {holder.place.vm.project});
    const ansible::Inventory& inventory = context.inventory;
    Words others;
    for (const auto& one : config::read_environments()) {
        if (one.name == context.settings.env) continue;
        Words sources;
        for (const auto& source : split_list(one.inventory, ",")) {
            sources.push_back(os::absolute_path(source, one.folder));
        }
        const bool is_here = one.folder.empty() ? has_word(projects, value_of(one.settings, "project"))
                             : sources.empty()  ? one.folder == inventory.config.folder && !inventory.chosen
                                                : sources == inventory.sources;
        if (!is_here) others.push_back(one.name);
    }
    say("Looked in " + first_set({join(projects, ", "), "no project"}) + ".");
    if (!others.empty()) say("Did not look in these environments, for which give --env: " + join(others, ", ") + ".");
}

void tell_why_keys_stay(const std::vector<Holder>& holders, std::int64_t now) {
    for (const auto& holder : holders) {
        for (const auto& line : holder.place.lines) {
            if (!line.is_jobs || line.blob == holder.own_key || gce::has_line(holder.shown, line)) continue;
            say(sformat("{} of {} stays in {}: {}.", gce::fingerprint_of(line.blob), line.user, holder.place.label(),
                        line.is_old(now) ? "it is the last lasting key of " + line.user +
                                               ", whose account the guest agent would wipe"
                        : line.lasts() ? "it is less than a day old"
                                       : "it has not expired"));
        }
    }
}

// Removing ours is easily taken for shutting the user out.
void tell_of_other_keys(const std::vector<Holder>& holders, const std::string& user, std::int64_t now) {
    for (const auto& holder : holders) {
        const std::size_t count = login::count_other_keys(holder.place, user, holder.shown, now);
        if (count == 0) continue;
        say(sformat("{} other {} in as {}, in {}. Remove that of a job by its fingerprint.", count,
                    count == 1 ? "key still logs" : "keys still log", user, holder.place.label()));
    }
}

bool remove_shown(Context& context, const std::vector<Holder>& holders, bool is_approved) {
    for (const auto& holder : holders) {
        for (const auto& user : login::users_left_without_key(holder.place, holder.shown)) {
            say(
                sformat("This leaves {0} no lasting key in {1}. Where {0} then has no key in metadata, the guest "
                        "agent deletes its whole authorized_keys, with the keys that Google never added, and "
                        "takes its sudo away. Some set-ups delete the user and its home folder.",
                        user, holder.place.label()));
        }
    }
    if (!is_approved && !(os::is_terminal(0) && ask_person("Remove these keys?"))) {
        throw Error("nothing was removed", os::is_terminal(0) ? "" : "Without a terminal, give --yes");
    }
    bool worked = true;
    for (const auto& holder : holders) {
        if (holder.shown.empty()) continue;
        Deadline deadline = context.deadline_for();
        try {
            gce::retry(deadline,
                       [&] { login::remove_keys(holder.backend->client, holder.place, holder.shown, deadline); });
            say(sformat("Removed {} from {}.", holder.shown.size(), holder.place.label()));
        } catch (const Error& error) {
            report(error.about(holder.place.label()));
            worked = false;
        }
    }
    os::remove_path(context.catalog.cache().folder());  // it says where the key is
    return worked;
}

}  // namespace

int run_keys(const Arguments& arguments) {
    const std::string user = arguments.value("remove");
    const bool removes = arguments.has("remove") || arguments.has("remove-old");
    if (arguments.has("remove") && (arguments.has("remove-old") || user.empty())) {
        throw Error("give either --remove USER or --remove-old", "See 'iapssh keys --help'", Fault::usage);
    }
    if (user.starts_with('-')) {
        throw Error("--remove needs a user, and " + user + " is none", "Write --remove USER " + user, Fault::usage);
    }
    Context context(arguments.flags);
    const std::int64_t now = context.clock.unix_seconds();
    bool lacks_host = false;
    std::vector<Holder> holders = holders_of(context, arguments.operands, lacks_host);
    read_all(context, holders);
    bool failed = lacks_host;
    for (const auto& holder : holders) {
        if (!holder.failure) continue;
        report(holder.failure->about(holder.place.label()));
        failed = true;
        lacks_host = lacks_host || holder.failure->fault() == Fault::vm_missing;
    }
    if (removes && lacks_host) {
        throw Error("nothing was removed, because a host was not found", "Correct it or leave it out");
    }
    choose_keys(holders, removes, user, now);
    print_keys(holders, arguments.has("json"), removes);
    tell_where(holders, context);
    if (arguments.has("remove-old")) tell_why_keys_stay(holders, now);
    const bool any = std::any_of(holders.begin(), holders.end(), [](auto& holder) { return !holder.shown.empty(); });
    if (removes && any && !remove_shown(context, holders, arguments.has("yes"))) failed = true;
    if (!user.empty()) {
        if (!user.starts_with("SHA256:")) tell_of_other_keys(holders, user, now);
        if (!any) throw Error("nothing was removed", "'iapssh keys' lists the keys that it can remove");
    }
    return failed ? 1 : 0;
}

}  // namespace iapssh::cli

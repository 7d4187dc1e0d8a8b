#include <algorithm>

#include "doctor/remedies.hpp"
#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/version.hpp"
#include "iapssh/doctor/checks.hpp"
#include "iapssh/doctor/obstacles.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/subprocess.hpp"

namespace iapssh::doctor {
namespace {

std::string first_line(const std::string& text) {
    return trim(text.substr(0, text.find_first_of(",\n")));
}

Check check_tools(session::Backend& backend, os::Runner& runner) {
    const auto run = [&](const Words& argv) { return runner.run({argv}, {}); };
    try {
        for (const char* name : {"scp", "sftp", "ssh-keygen"}) openssh::program(name);
        Words versions = {first_line(run({openssh::program("ssh"), "-V"}).err)};
        const auto ansible = os::find_program("ansible");
        versions.push_back(ansible ? first_line(run({*ansible, "--version"}).out) : "no Ansible");
        if (!backend.needs_gcloud() && !backend.config().is_installed()) {
            return {"tools", Status::ok, join(versions, ", ") + ", no gcloud"};
        }
        versions.push_back(first_line(run({backend.config().program(), "version"}).out));
        return {"tools", Status::ok, join(versions, ", ")};
    } catch (const Error& error) {
        return failed("tools", error);
    }
}

std::string problem_with(const ansible::ExecutableSetting& setting, const std::string& value,
                         const std::string& folder) {
    const std::string tool = std::string(setting.program).substr(3);
    if (value.empty()) return sformat("{} is not set, so plain {} would dial outside IAP", setting.key, tool);
    if (after_last(value, '/') != setting.program) {
        return sformat("{} is {}, not {}", setting.key, value, setting.program);
    }
    const bool found =
        contains(value, "/") ? os::exists(os::absolute_path(value, folder)) : os::find_program(value).has_value();
    return found ? "" : sformat("{} is {}, which Ansible will not find", setting.key, value);
}

// Empty for text that is no version, which is older than any.
std::vector<std::int64_t> numbers_of(const std::string& text) {
    std::vector<std::int64_t> numbers;
    for (const auto& part : split_list(text, ".")) numbers.push_back(parse_count(part).value_or(0));
    return numbers;
}

Check check_plugin(const ansible::Config& config) {
    const Words usual = {os::home_folder() + "/.ansible/plugins/connection", "/usr/share/ansible/plugins/connection"};
    for (const auto& folder :
         config.get_paths("ANSIBLE_CONNECTION_PLUGINS", "defaults", "connection_plugins", ":").value_or(usual)) {
        const std::string path = folder + "/" + ansible::plugin_file;
        const auto text = os::read_file(path);
        if (!text) continue;
        if (*text == ansible::plugin_source()) return {"ansible.cfg", Status::ok, config.path + ", with the plugin"};
        const std::string theirs = trim(between(*text, "\n# Version ", "\n"));
        if (numbers_of(theirs) > numbers_of(version())) {
            return {
                "ansible.cfg", Status::fail,
                sformat("{} is from iapssh {}, and this iapssh is older ({}): upgrade it", path, theirs, version())};
        }
        const std::string how = theirs == version() ? "differs from that of" : "is older than";
        return {"ansible.cfg",
                Status::warn,
                sformat("{} {} this iapssh ({})", path, how, version()),
                {"iapssh init --plugin"}};
    }
    return {"ansible.cfg",
            Status::fail,
            "transport is iapssh, but Ansible will not find that plugin",
            {"iapssh init --plugin"}};
}

Check check_config(const ansible::Config& config) {
    const std::string transport = config.get("ANSIBLE_TRANSPORT", "defaults", "transport").value_or("ssh");
    const bool plugin = transport == "iapssh";
    if (!plugin && !has_word({"ssh", "smart"}, after_last(transport, '.'))) {
        return {"ansible.cfg",
                Status::fail,
                "transport is " + transport + ", so Ansible does not use iapssh",
                {"iapssh init --plugin"}};
    }
    Words values;
    Words problems;
    for (const auto& setting : ansible::executable_settings) {
        const std::string value =
            config.get(setting.variable, "ssh_connection", setting.key).value_or(plugin ? setting.program : "");
        if (!value.empty() && has_word(values, value)) {
            problems.push_back(
                sformat("{} is used twice, also as {}, which breaks copy with become", value, setting.key));
        } else if (auto problem = problem_with(setting, value, config.folder); !problem.empty()) {
            problems.push_back(problem);
        }
        values.push_back(value);
    }
    if (config.path.empty() && join(values, "").empty()) {
        return {"ansible.cfg", Status::warn, "there is none here, so Ansible would not use iapssh", {"iapssh init"}};
    }
    if (!problems.empty()) return {"ansible.cfg", Status::fail, join(problems, "; "), {"iapssh init"}};
    Check check = plugin ? check_plugin(config)
                         : Check{"ansible.cfg", Status::ok, first_set({config.path, "set in the environment"})};
    // In a home folder, the files around ansible.cfg are no project.
    const bool looks = check.status == Status::ok && config.path.ends_with("/ansible.cfg");
    const std::string user = looks ? unserved_synchronize(os::parent_folder(config.path), plugin) : "";
    if (user.empty()) return check;
    if (plugin) {
        return {"ansible.cfg", Status::warn,
                user +
                    " uses synchronize with delegate_to, whose plain ssh would dial outside IAP. Leave out "
                    "'delegate_to: localhost', which it does not need, or add 'rsync_opts: [--rsh=iapssh]'"};
    }
    return {"ansible.cfg",
            Status::warn,
            user + " uses synchronize, whose plain ssh would dial outside IAP",
            {"iapssh init --plugin"}};
}

Check check_login(gcloud::Credentials& credentials, const gcloud::Config& config, Deadline deadline) {
    try {
        // A cached token would outlive the login that it came from.
        credentials.forget_token();
        credentials.token("", deadline);
        const std::string origin = config.credential_source().origin;
        try {
            return {"login", Status::ok, credentials.account(deadline) + ", from " + origin};
        } catch (const Error& error) {
            return {"login", Status::warn, error.what()};
        }
    } catch (const Error& error) {
        // The name of a federated identity is not to be had from its file.
        if (config.credential_source().file.external) return failed("login", error);
        if (error.failure().suspected != Fault::api_denied) {
            const bool gclouds = config.credential_source().kind == gcloud::CredentialSource::Kind::gcloud;
            const bool plain = gclouds && gcloud::hint_at_default_credentials(config).empty();
            return failed("login", error, plain ? Words{"gcloud auth login"} : Words{});
        }
        return failed("login", error,
                      {sformat("gcloud iam service-accounts add-iam-policy-binding {} --member={} "
                               "--role=roles/iam.serviceAccountTokenCreator",
                               config.principal(), member_of(config.account()))});
    }
}

Check check_inventory(const ansible::Inventory& inventory, const resolve::Rules& rules, session::Services& services) {
    const std::string usual = services.config.get("core/project");
    const Words& sources = inventory.sources;
    if (sources.empty()) return {"inventory", Status::ok, "none: hosts are looked up in the project's instance list"};
    try {
        const ansible::Listing listing = ansible::read_inventory(inventory, services.runner);
        const auto count = listing.hosts.size();
        if (count == 0) {
            throw Error(first_set({listing.problem, "there are no hosts"}), "See what 'ansible-inventory --list' says");
        }
        Check check{"inventory", listing.problem.empty() ? Status::ok : Status::warn,
                    sformat("{} host{} in {}", count, count == 1 ? "" : "s", join(sources, ", "))};
        if (!listing.problem.empty()) check.detail += "; " + listing.problem;
        for (const auto& obstacle : obstacles_in(listing, inventory.config, rules)) {
            check.detail += "; " + obstacle.text;
            check.status = std::max(check.status, obstacle.everywhere ? Status::fail : Status::warn);
        }
        if (const auto tip = suggest_pipelining(listing, inventory.config, rules); !tip.empty()) {
            check.detail += "; " + tip;
        }
        if (const auto guess = describe_guess(listing, inventory.config, rules, usual); !guess.empty()) {
            check.detail += "; " + guess;
            check.status = std::max(check.status, Status::warn);
            check.fixes = {"iapssh init --project=PROJECT"};
        }
        return check;
    } catch (const Error& error) {
        return failed("inventory", error);
    }
}

}  // namespace

Check failed(const std::string& name, const Error& error, Words fixes) {
    // A command says more than a remedy.
    std::string detail = fixes.empty() ? error.what() : error.cause();
    return {name, Status::fail, std::move(detail), std::move(fixes)};
}

Checks check_setup(session::Services& services, const ansible::Inventory& inventory, const resolve::Rules& rules,
                   Seconds wait) {
    return {check_tools(services.backend, services.runner), check_config(inventory.config),
            check_login(services.credentials, services.config, {services.clock, wait}),
            check_inventory(inventory, rules, services)};
}

}  // namespace iapssh::doctor

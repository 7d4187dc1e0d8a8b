#include <algorithm>

#include "doctor/check_config.hpp"
#include "doctor/remedies.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/doctor/checks.hpp"
#include "iapssh/doctor/obstacles.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gcloud/start_script.hpp"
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
        if (ansible) versions.push_back(first_line(run({*ansible, "--version"}).out));
        const bool by_gcloud = backend.name() == "gcloud";
        if (!by_gcloud && !backend.config().is_installed()) {
            return {"tools", Status::ok, join(versions, ", ") + ", no gcloud"};
        }
        std::string printed = runner.run(gcloud::with_start_script({{backend.config().program(), "version"}}), {}).out;
        const bool takes_script = !gcloud::take_variables(printed).empty();
        versions.push_back(first_line(printed));
        if (takes_script || !by_gcloud) return {"tools", Status::ok, join(versions, ", ")};
        return {"tools", Status::warn,
                join(versions, ", ") +
                    ". This gcloud does not run iapssh's start script, so its tunnel uploads slowly and can stall in a "
                    "large transfer. The native tunnel does neither"};
    } catch (const Error& error) {
        return failed("tools", error);
    }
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

Check check_client(session::Backend& backend, Deadline deadline) {
    try {
        const auto reason = backend.obstacle(deadline);
        return {"client", Status::ok,
                reason.empty() ? "iapssh reads the VMs and enrols your key itself" : by_gcloud(reason)};
    } catch (const Error& error) {
        return {"client", Status::skip, error.cause()};
    }
}

Check check_inventory(resolve::Resolver& resolver, session::Backend& backend, bool is_about_hosts) {
    const ansible::Inventory& inventory = resolver.catalog().inventory();
    const resolve::Rules& rules = resolver.rules();
    const Words& sources = inventory.sources;
    if (sources.empty()) return {"inventory", Status::ok, "none: hosts are looked up in the project's instance list"};
    try {
        const ansible::Listing listing = ansible::read_inventory(inventory, backend.runner);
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
        for (const auto& refusal : refusals_in(listing, resolver)) {
            check.detail += "; " + refusal.text();
            check.status = std::max(check.status, is_about_hosts || refusal.only_by_hand ? Status::warn : Status::fail);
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

Checks check_setup(session::Backend& backend, resolve::Resolver& resolver, const Question& question) {
    Checks checks = {check_tools(backend, backend.runner),
                     question.needs_ansible ? check_config(resolver.catalog().inventory().config, backend.runner)
                                            : Check{"ansible.cfg", Status::skip, "not needed for this environment"},
                     check_login(backend.credentials, backend.config(), {backend.clock, question.wait})};
    checks.push_back(checks.back().status == Status::fail ? Check{"client", Status::skip, "needs a login"}
                                                          : check_client(backend, {backend.clock, question.wait}));
    checks.push_back(check_inventory(resolver, backend, question.is_about_hosts));
    return checks;
}

}  // namespace iapssh::doctor

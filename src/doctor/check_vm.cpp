#include <algorithm>

#include "doctor/remedies.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/doctor/checks.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/login/own_keys.hpp"
#include "iapssh/login/sources.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/logins.hpp"
#include "iapssh/session/report.hpp"

namespace iapssh::doctor {
namespace {

using login::Permission;

constexpr const char* fresh_grant = "If it was granted in the last few minutes, it may just need time";
constexpr const char* prefer_os_login =
    ". Google recommends OS Login (enable-oslogin=TRUE), where access ends with the IAM grant and not with the key";

class VmChecks {
public:
    VmChecks(session::Services& services, const resolve::Target& target, bool enrol)
        : services_(services),
          target_(target),
          vm_(target.vm),
          call_(target.call),
          enrol_(enrol),
          requested_(login::requested_login(services.config, call_)),
          principal_(services.credentials.principal()),
          deadline_(services.clock, Seconds(0)),
          instance_{target.vm} {}

    Checks run() {
        const bool readable = check_instance();
        // Whoever may not even read the VM is told everything that is missing.
        if (!vm_.in_group() && (readable || denied_)) check_permissions();
        const bool reachable = readable && check_tunnel();
        if (readable && check_key() && reachable) check_command();
        Checks ordered;
        for (const char* name : {"vm", "permissions", "tunnel", "firewall", "key", "command"}) {
            const auto made =
                std::find_if(checks_.begin(), checks_.end(), [&](const Check& c) { return c.name == name; });
            ordered.push_back(made != checks_.end() ? *made : Check{name, Status::skip, "an earlier link is broken"});
        }
        return ordered;
    }

private:
    bool add(Check check) {
        checks_.push_back(std::move(check));
        return checks_.back().status == Status::ok;
    }

    [[nodiscard]] std::string grant(const std::string& name) const {
        const auto& all = login::permissions();
        const auto is_it = [&](const Permission& permission) { return permission.name == name; };
        return grant_command(*std::find_if(all.begin(), all.end(), is_it), instance_, requested_.port, principal_);
    }

    [[nodiscard]] bool never_enrols() const { return login::never_enrols(enrol_, call_, vm_); }

    bool check_instance() {
        const auto read_access = [&] {
            const session::ConnectOptions policy{.enrol = enrol_, .instance = &instance_};
            access_ = session::get_login(services_.backend, services_.runner, call_, vm_, session::Purpose::report,
                                         policy, deadline_);
        };
        if (vm_.in_group()) {
            read_access();
            add({"permissions", Status::skip, "the tunnel shows whether the group admits you"});
            return add({"vm", Status::ok, vm_.label() + " is in a destination group"});
        }
        try {
            gce::retry(deadline_, [&] {
                instance_ = gce::get_instance(services_.client, vm_, deadline_);
                gce::require_running(instance_);
            });
            read_access();
            return add({"vm", Status::ok, vm_.label() + " is running"});
        } catch (const Error& error) {
            denied_ = error.fault() == Fault::api_denied;
            Words fixes;
            if (denied_) fixes = {grant(instance_.id.empty() ? "compute.instances.get" : "compute.projects.get")};
            if (error.fault() == Fault::no_login) fixes = {"gcloud auth login"};
            if (error.fault() == Fault::vm_stopped) fixes = {between(error.remedy(), "'", "'")};
            if (error.fault() == Fault::vm_missing) {
                fixes = {"gcloud compute instances list --project=" + vm_.project};
            }
            Check check = failed("vm", error, fixes);
            check.detail.insert(0, vm_.label() + ": ");
            return add(check);
        }
    }

    void check_permissions() {
        login::MissingPermissions missing;
        std::set<login::Need> needs;
        if (target_.was_listed) needs.insert(login::Need::lookup);
        // gcloud stops when it may not read them; native mode then trusts the first key it sees.
        if (services_.backend.needs_gcloud()) needs.insert(login::Need::guest_attributes);
        try {
            const login::HeldPermissions held = gce::retried(
                deadline_, [&] { return login::held_permissions(services_.client, instance_, deadline_); });
            missing = login::missing_permissions(held, instance_, access_ ? &*access_ : nullptr, needs);
        } catch (const Error& error) {
            add({"permissions",
                 Status::warn,
                 "cannot be tested: " + error.cause(),
                 {"gcloud services enable cloudresourcemanager.googleapis.com --project=" + vm_.project}});
            return;
        }
        Check check{"permissions", Status::ok, "all that " + gce::who(principal_) + " needs"};
        const auto list = [&](const std::vector<Permission>& permissions) {
            Words names;
            for (const auto& permission : permissions) {
                const bool is_wider =
                    permission.resource == gce::Resource::project && permission.name.starts_with("iam.");
                names.push_back(permission.name + (is_wider ? " on the project" : ""));
                append_new(check.missing, {permission.name});
                append_new(check.fixes, {grant_command(permission, instance_, requested_.port, principal_)});
            }
            return join(names, ", ");
        };
        Words sentences;
        if (!missing.required.empty()) sentences.push_back(gce::who(principal_) + " lacks " + list(missing.required));
        if (!missing.optional.empty()) sentences.push_back("Some uses also need " + list(missing.optional));
        if (!sentences.empty()) {
            if (!access_) sentences.emplace_back("Which of these apply shows once the VM can be read");
            sentences.emplace_back(fresh_grant);
            check.detail = join(sentences, ". ");
            check.status = missing.required.empty() ? Status::warn : Status::fail;
        }
        tunnel_granted_ = !has_word(check.missing, login::permissions().front().name);
        add(check);
    }

    Words proxy() { return services_.backend.proxy_command(vm_, requested_.port, Seconds(0)); }

    // Runs a command that is, or starts, "iapssh proxy". The advice may go by what gcloud's wording suggests.
    std::optional<Error> failure_of(const os::Command& command, const std::string& expected) {
        try {
            deadline_.restart();
            const session::SshResult result = session::run_reporting(services_.runner, command, {}, deadline_);
            if (result.run.status == 0 && contains(result.run.out, expected)) return std::nullopt;
            const Error error = session::failure_of(result, access_->login, principal_);
            return error.as(error.failure().suspected);
        } catch (const Error& error) {
            return error;
        }
    }

    bool check_tunnel() {
        const auto failure = failure_of({proxy()}, "");
        if (failure && failure->fault() == Fault::tunnel_denied) {
            Check check = failed("tunnel", *failure, {grant(login::permissions().front().name)});
            if (tunnel_granted_) {
                check.detail += ", although IAM has the permission: a fresh grant or a new VM may just need time";
            }
            return add(check);
        }
        const bool is_dead =
            failure && (failure->fault() == Fault::port_unreachable || failure->fault() == Fault::turned_away);
        if (failure && !is_dead) return add(failed("tunnel", *failure));
        add({"tunnel", Status::ok, "IAP admits " + gce::who(principal_)});
        if (!failure) return add({"firewall", Status::ok, sformat("port {} answers", requested_.port)});
        Check check =
            failed("firewall", *failure, vm_.in_group() ? Words{} : firewall_commands(instance_, requested_.port));
        check.detail += ": the firewall blocks IAP, or nothing listens there";
        if (!vm_.in_group()) add_serial_log(check);
        return add(check);
    }

    void add_serial_log(Check& check) {
        constexpr std::size_t most_lines = 15;
        append(check.fixes, serial_console_commands(instance_));
        try {
            deadline_.restart();
            const Words lines = split_list(valid_utf8(gce::serial_output(services_.client, vm_, deadline_)), "\n");
            for (std::size_t at = lines.size() - std::min(lines.size(), most_lines); at < lines.size(); ++at) {
                check.log.push_back(printable(valid_utf8(lines[at].substr(0, 300))));
            }
            check.detail += lines.empty() ? ". Its serial log is empty" : ". Its serial log ends with:";
        } catch (const Error& error) {
            check.detail += ". Its serial log cannot be read: " + error.cause();
        }
    }

    bool check_key() {
        const std::string kind = access_->os_login              ? "OS Login"
                                 : access_->blocks_project_keys ? "the VM's metadata"
                                                                : "metadata";
        if (never_enrols()) return add({"key", Status::ok, "none is enrolled: your own are offered"});
        if (!access_->misread.empty() && services_.backend.needs_gcloud()) {
            return add(failed("key", login::misread_switch(access_->misread)));
        }
        const std::string advice = access_->os_login || instance_.windows ? "" : prefer_os_login;
        if (access_->enrolled) {
            return add({"key", Status::ok, sformat("enrolled in {} for user {}{}", kind, access_->login.user, advice)});
        }
        const std::string why = !access_->beyond_native.empty() ? "gcloud handles " + access_->beyond_native
                                : access_->certificates
                                    ? "OS Login signs a certificate for each connection"
                                    : "not enrolled in " + kind + " yet; the first connection does that" + advice;
        add({"key", Status::warn, why, {"iapssh ssh " + shell_quote(target_.word) + " true"}});
        return add({"command", Status::skip, "logging in would enrol a key"});
    }

    void check_command() {
        openssh::Call call = call_;
        call.options.push_back({'T'});
        call.options.push_back(openssh::keyword("PasswordAuthentication", "no"));
        call.operands = {vm_.name, "echo iapssh-was-here"};
        const auto failure =
            failure_of(session::session_command(call, vm_, access_->login, proxy(), {}), "iapssh-was-here");
        if (!failure) {
            add({"command", Status::ok, "ran as " + access_->login.user});
        } else if (failure->fault() == Fault::key_refused && !never_enrols()) {
            Check check =
                failed("command", *failure,
                       {access_->os_login ? grant("compute.instances.osLogin")
                                          : "gcloud compute instances get-serial-port-output " + vm_.arguments()});
            check.detail += ": a fresh key or grant may just need time; otherwise look at the guest agent";
            add(check);
        } else {
            add(failed("command", *failure));
        }
    }

    session::Services& services_;
    const resolve::Target& target_;
    const gce::Vm& vm_;
    const openssh::Call& call_;
    bool enrol_;
    login::Login requested_;
    std::string principal_;
    Deadline deadline_;
    gce::Instance instance_;
    std::optional<login::Access> access_;
    Checks checks_;
    bool denied_ = false;
    bool tunnel_granted_ = false;
};

}  // namespace

Checks check_vm(session::Services& services, const resolve::Target& target, bool enrol) {
    try {
        return VmChecks(services, target, enrol).run();
    } catch (const std::exception& error) {
        return {{"vm", Status::fail, error.what()}};
    }
}

}  // namespace iapssh::doctor

#include <algorithm>

#include "doctor/remedies.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/doctor/checks.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gce/retry.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/login/own_keys.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/report.hpp"

namespace iapssh::doctor {
namespace {

using login::Permission;

constexpr const char* prefer_os_login =
    ". Google recommends OS Login (enable-oslogin=TRUE), where access ends with the IAM grant and not with the key";

class VmChecks {
public:
    VmChecks(session::Backend& backend, const resolve::Target& target, bool enrol)
        : backend_(backend),
          target_(target),
          vm_(target.vm),
          call_(target.call),
          enrol_(enrol),
          requested_(login::requested_login(backend.config(), call_)),
          principal_(backend.credentials.principal()),
          deadline_(backend.clock, Seconds(0)),
          instance_{target.vm} {}

    Checks run() {
        const bool readable = check_instance();
        // Whoever may not even read the VM is told everything that is missing.
        if (!vm_.in_group() && !left_to_gcloud_ && (readable || denied_)) {
            add(check_permissions(backend_, instance_, access_ ? &access_->standing : nullptr, target_.was_listed,
                                  requested_.port));
            tunnel_granted_ = !has_word(checks_.back().missing, login::permissions().front().name);
        }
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
        if (vm_.in_group()) {
            access_ = backend_.reader.read(call_, vm_, deadline_);
            add({"permissions", Status::skip, "the tunnel shows whether the group admits you"});
            return add({"vm", Status::ok, vm_.label() + " is in a destination group"});
        }
        try {
            const auto read = [&] {
                instance_ = gce::get_instance(backend_.client, vm_, deadline_);
                gce::require_running(instance_);
                access_ = backend_.reader.read(call_, instance_, 0, deadline_);
                backend_.reader.learn_host_keys(*access_, deadline_);
            };
            gce::retry(deadline_, [&] { left_to_gcloud_ = backend_.with_own_client(read, deadline_); });
            if (left_to_gcloud_) {
                gce::require_running(instance_ = backend_.gcloud.get(vm_, deadline_));
                add({"permissions", Status::skip, "only iapssh's own client can test them"});
            }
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

    Words proxy() { return backend_.proxy_command(vm_, requested_.port, Seconds(0)); }

    // Runs a command that is, or starts, "iapssh proxy". The advice may go by what gcloud's wording suggests.
    std::optional<Error> failure_of(const os::Command& command, const std::string& expected) {
        try {
            deadline_.restart();
            const session::SshResult result = session::run_reporting(backend_.runner, command, {}, deadline_);
            if (result.run.status == 0 && contains(result.run.out, expected)) return std::nullopt;
            const Error error = session::failure_of(result, access_ ? access_->login : requested_, principal_);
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
            const Words lines = split_list(valid_utf8(gce::serial_output(backend_.client, vm_, deadline_)), "\n");
            for (std::size_t at = lines.size() - std::min(lines.size(), most_lines); at < lines.size(); ++at) {
                check.log.push_back(printable(valid_utf8(lines[at].substr(0, 300))));
            }
            check.detail += lines.empty() ? ". Its serial log is empty" : ". Its serial log ends with:";
        } catch (const Error& error) {
            check.detail += ". Its serial log cannot be read: " + error.cause();
        }
    }

    bool check_key() {
        if (left_to_gcloud_ || access_->standing.security_keys) {
            add({"key", Status::ok, by_gcloud(left_to_gcloud_.value_or("the VM uses OS Login security keys"))});
            return add({"command", Status::skip, "logging in could enrol a key"});
        }
        if (never_enrols()) {
            access_->login = login::with_own_keys(access_->login, requested_.user);
            login::learn_host(access_->login, {}, deadline_);
            return add({"key", Status::ok, "none is enrolled: your own are offered"});
        }
        const login::Standing& standing = access_->standing;
        const std::string kind = standing.os_login              ? "OS Login"
                                 : standing.blocks_project_keys ? "the VM's metadata"
                                                                : "metadata";
        const std::string advice = standing.os_login || instance_.windows ? "" : prefer_os_login;
        if (standing.enrolled_until > backend_.clock.unix_seconds()) {
            return add({"key", Status::ok, sformat("enrolled in {} for user {}{}", kind, access_->login.user, advice)});
        }
        const std::string why =
            standing.certificates
                ? "OS Login signs a certificate for each connection"
                : "not enrolled in " + kind + " yet; the first connection does that if it has to" + advice;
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
            Check check = failed(
                "command", *failure,
                {access_->standing.os_login ? grant("compute.instances.osLogin")
                                            : "gcloud compute instances get-serial-port-output " + vm_.arguments()});
            check.detail += ": a fresh key or grant may just need time; otherwise look at the guest agent";
            add(check);
        } else {
            add(failed("command", *failure));
        }
    }

    session::Backend& backend_;
    const resolve::Target& target_;
    const gce::Vm& vm_;
    const openssh::Call& call_;
    bool enrol_;
    login::Login requested_;
    std::string principal_;
    Deadline deadline_;
    gce::Instance instance_;
    std::optional<login::Access> access_;
    std::optional<std::string> left_to_gcloud_;  // and why
    Checks checks_;
    bool denied_ = false;
    bool tunnel_granted_ = false;
};

}  // namespace

Checks check_vm(session::Backend& backend, const resolve::Target& target, bool enrol) {
    try {
        return VmChecks(backend, target, enrol).run();
    } catch (const std::exception& error) {
        return {{"vm", Status::fail, error.what()}};
    }
}

}  // namespace iapssh::doctor

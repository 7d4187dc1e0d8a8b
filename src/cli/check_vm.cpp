#include <algorithm>

#include "cli/call.hpp"
#include "cli/checks.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/login/permissions.hpp"
#include "iapssh/session/commands.hpp"
#include "iapssh/session/report.hpp"
#include "iapssh/session/retry.hpp"

namespace iapssh::cli {
namespace {

using login::Permission;

constexpr const char* fresh_grant = "If it was granted in the last few minutes, it may just need time";

class VmChecks {
public:
    VmChecks(Services& services, const resolve::Host& host)
        : services_(services),
          vm_(host.vm),
          call_(complete_call({}, host, services.inventory, services.config.flags())),
          requested_(login::requested_login(services.config, call_)),
          principal_(services.credentials.principal()),
          deadline_(services.clock, Seconds(0)),
          instance_{host.vm} {}

    Checks run() {
        const bool readable = check_instance();
        // Whoever may not even read the VM is told everything that is missing.
        if (readable || denied_) check_permissions();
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

    [[nodiscard]] std::string grant(const std::string& role) const {
        const std::string binding = sformat("--member={} --role={}", member_of(principal_), role);
        if (role == "roles/iam.serviceAccountUser" && !instance_.service_account.empty()) {
            return sformat("gcloud iam service-accounts add-iam-policy-binding {} {}",
                           shell_quote(instance_.service_account), binding);
        }
        return sformat("gcloud projects add-iam-policy-binding {} {}", vm_.project, binding);
    }

    bool check_instance() {
        try {
            session::retry(deadline_, [&] {
                instance_ = gce::get_instance(services_.client, vm_, deadline_);
                gce::require_running(instance_);
                access_ = services_.access.read(instance_, requested_, deadline_);
            });
            return add({"vm", Status::ok, vm_.label() + " is running"});
        } catch (const Error& error) {
            denied_ = error.fault() == Fault::api_denied;
            Words fixes;
            if (denied_) fixes = {grant("roles/compute.viewer")};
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
        if (vm_.from.name == resolve::from_list || vm_.from.zone == resolve::from_list) {
            needs.insert(login::Need::lookup);
        }
        // gcloud stops when it may not read them; native mode then trusts the first key it sees.
        if (services_.backend.needs_gcloud()) needs.insert(login::Need::guest_attributes);
        try {
            const Words held = session::retried(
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
                names.push_back(permission.name);
                if (!has_word(check.fixes, grant(permission.role))) check.fixes.push_back(grant(permission.role));
            }
            append(check.missing, names);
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
            Check check = failed("tunnel", *failure, {grant(login::permissions().front().role)});
            if (tunnel_granted_) {
                check.detail += ", although IAM has the permission: a fresh grant or a new VM may just need time";
            }
            return add(check);
        }
        if (failure && failure->fault() != Fault::port_unreachable) return add(failed("tunnel", *failure));
        add({"tunnel", Status::ok, "IAP admits " + gce::who(principal_)});
        if (!failure) return add({"firewall", Status::ok, sformat("port {} answers", requested_.port)});
        // In a Shared VPC the network, and so the rule, belongs to another project.
        const std::string owner = between(instance_.network, "/projects/", "/");
        Check check = failed("firewall", *failure,
                             {sformat("gcloud compute firewall-rules create allow-iap-{0} --project={1} --network={2} "
                                      "--allow=tcp:{0} --source-ranges={3}",
                                      requested_.port, shell_quote(owner.empty() ? vm_.project : owner),
                                      shell_quote(after_last(instance_.network, '/')), gce::iap_range)});
        check.detail += ": the firewall blocks IAP, or nothing listens there";
        return add(check);
    }

    bool check_key() {
        const std::string kind = access_->os_login ? "OS Login" : access_->own_keys ? "the VM's metadata" : "metadata";
        if (access_->beyond_native.empty() && access_->enrolled) {
            return add({"key", Status::ok, sformat("enrolled in {} for user {}", kind, access_->login.user)});
        }
        const std::string why = access_->beyond_native.empty()
                                    ? "not enrolled in " + kind + " yet; the first connection does that"
                                    : "gcloud handles " + access_->beyond_native;
        add({"key",
             Status::warn,
             why,
             {"gcloud compute ssh " + vm_.arguments() + " --tunnel-through-iap --command=true"}});
        return add({"command", Status::skip, "logging in would enrol a key"});
    }

    void check_command() {
        openssh::Call call = call_;
        call.options.push_back({'T'});
        call.options.push_back(openssh::keyword("PasswordAuthentication", "no"));
        call.operands = {vm_.name, "echo iapssh-was-here"};
        services_.access.learn_host_keys(vm_, *access_, deadline_);
        const auto failure =
            failure_of(session::session_command(call, vm_, access_->login, proxy(), ""), "iapssh-was-here");
        if (!failure) {
            add({"command", Status::ok, "ran as " + access_->login.user});
        } else if (failure->fault() == Fault::key_refused) {
            Check check =
                failed("command", *failure,
                       {access_->os_login ? grant("roles/compute.osLogin")
                                          : "gcloud compute instances get-serial-port-output " + vm_.arguments()});
            check.detail += ": a fresh key or grant may just need time; otherwise look at the guest agent";
            add(check);
        } else {
            add(failed("command", *failure));
        }
    }

    Services& services_;
    const gce::Vm& vm_;
    openssh::Call call_;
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

Checks check_vm(Services& services, const resolve::Host& host) {
    try {
        return VmChecks(services, host).run();
    } catch (const std::exception& error) {
        return {{"vm", Status::fail, error.what()}};
    }
}

}  // namespace iapssh::cli

#include "iapssh/gce/refusals.hpp"

#include "base/json.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::gce {

std::string who(const std::string& principal) {
    return first_set({principal, "the active account"});
}

Error login_expired(const std::string& principal) {
    return {"the login of " + who(principal) + " has expired or was revoked",
            "Run 'gcloud auth login', or renew the token or the credential file", Fault::no_login};
}

Error may_not_impersonate(const std::string& principal, const std::string& target) {
    const char* role = contains(principal, "://") || principal == federated_identity ? "workloadIdentityUser"
                                                                                     : "serviceAccountTokenCreator";
    return {sformat("{} may not impersonate {}", who(principal), target),
            sformat("Grant roles/iam.{} on it. {}", role, be_patient), Fault::api_denied};
}

Error missing_vm() {
    return {"the VM does not exist", "Check its name, zone and project with 'gcloud compute instances list'",
            Fault::vm_missing};
}

Error refusal_in(int status, const std::string& body, const std::string& principal) {
    const auto document = json::parse(body).value_or(nullptr);
    const json::Value& error = json::at(document, "error");
    Words reasons;
    for (const char* list : {"errors", "details"}) {
        for (const auto& detail : json::items(json::at(error, list))) {
            reasons.push_back(lower(json::text(detail, "reason")));
            // Compute Engine says with a 403 what the other APIs say with a 429.
            if (reasons.back().ends_with("ratelimitexceeded")) status = 429;
        }
    }
    return api_error(status, json::text(error, "message"), principal, reasons);
}

Error api_error(int status, const std::string& message, const std::string& principal, const Words& reasons) {
    if (has_word(reasons, "access_token_scope_insufficient") ||
        contains(message, "insufficient authentication scopes")) {
        return {"the access scopes of " + who(principal) + " do not cover Compute Engine",
                "On a VM, stop it and run 'gcloud compute instances set-service-account VM --scopes=cloud-platform'. "
                "Elsewhere, get a token with the scope cloud-platform",
                Fault::api_disabled};
    }
    if (has_word(reasons, "service_disabled") || has_word(reasons, "accessnotconfigured") ||
        contains(message, "before or it is disabled")) {
        const std::string api = first_set({between(message, "/apis/api/", "/"), "API"});
        const std::string project = first_set({between(message, "in project ", " "), "PROJECT"});
        return {"an API is disabled: " + message.substr(0, message.find(" Enable it")),
                sformat("Run 'gcloud services enable {} --project={}'", api, project), Fault::api_disabled};
    }
    if (status == 401) return login_expired(principal);
    if (status == 404 && contains(message, "/instances/")) return missing_vm();
    if (status == 409 || status == 412) {
        return {"another change to the same keys got in the way: " + message, "Try again", Fault::api_busy};
    }
    if (status == 429) {
        return {"a quota is used up: " + message, "Use fewer forks, raise 'wait', or ask Google for more",
                Fault::throttled};
    }
    if (status >= 500) {
        return {"Google's API is not answering: " + message, "Check the network and try again", Fault::api_busy};
    }
    if (contains(message, "Login profile size exceeds")) {
        return {"the OS Login profile of " + who(principal) + " is full",
                "Remove old keys with 'gcloud compute os-login ssh-keys list' and 'remove', and let new ones expire "
                "with --ssh-key-expire-after"};
    }
    if (status != 403) return {sformat("Google answered {}: {}", status, message), "Run 'iapssh doctor HOST'"};
    const std::string permission = between(message, "Required '", "' permission");
    if (permission.empty()) {
        return {sformat("Google denied {}: {}", who(principal), message), be_patient, Fault::api_denied};
    }
    return {sformat("{} lacks the permission {}", who(principal), permission),
            std::string("'iapssh doctor HOST' lists all that is missing. ") + be_patient, Fault::api_denied};
}

std::optional<Error> tunnel_refusal(int close_code, const Vm& vm, int port, const std::string& principal) {
    switch (close_code) {
        case 4003:
            return Error(sformat("IAP cannot reach port {} (4003)", port),
                         sformat("Allow tcp:{} from {} (IPv6: {}) in the firewall, and check that the VM listens there",
                                 port, iap_range, iap_range_ipv6),
                         Fault::port_unreachable);
        case 4033:
            return Error(who(principal) + " may not tunnel to it (4033)",
                         sformat("Grant {}. {}",
                                 vm.in_group() ? "iap.tunnelDestGroups.accessViaIAP, and have the group list the host"
                                               : "iap.tunnelInstances.accessViaIAP",
                                 be_patient),
                         Fault::tunnel_denied);
        case 4047:
            return Error("IAP does not know the VM yet (4047)", "A new VM takes about a minute: raise 'wait'",
                         Fault::vm_starting);
        default:
            return std::nullopt;
    }
}

void require_running(const Instance& instance) {
    const std::string& status = instance.status;
    if (status == "RUNNING") return;
    if (!has_word({"PENDING_STOP", "STOPPING", "DEPROVISIONING", "STOPPED", "TERMINATED", "SUSPENDING", "SUSPENDED"},
                  status)) {
        throw Error("the VM is not running yet (" + status + ")", "Raise 'wait'", Fault::vm_starting);
    }
    throw Error("the VM is stopped (" + status + ")",
                sformat("Run 'gcloud compute instances {} {}'", status.starts_with("SUS") ? "resume" : "start",
                        instance.vm.arguments()),
                Fault::vm_stopped);
}

}  // namespace iapssh::gce

#include "iapssh/login/metadata.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"

namespace iapssh::login {
namespace {

constexpr const char* os_login_switch = "enable-oslogin";
constexpr const char* block_switch = "block-project-ssh-keys";

std::optional<std::string> value_in(const Metadata& metadata, const std::string& name) {
    for (const auto& assignment : metadata.switches) {
        if (assignment.starts_with(name + "=")) return assignment.substr(name.size() + 1);
    }
    return std::nullopt;
}

// Go's ParseBool. The agent takes any other value for none.
std::optional<bool> as_agent_reads(const std::optional<std::string>& value) {
    if (has_word({"1", "t", "T", "true", "True", "TRUE"}, value.value_or(""))) return true;
    if (has_word({"0", "f", "F", "false", "False", "FALSE"}, value.value_or(""))) return false;
    return std::nullopt;
}

struct Switch {
    bool for_agent;
    bool for_gcloud;
    std::string assignment;  // the one that gcloud goes by
};

// A switch on the VM beats the project's.
Switch read_switch(const Metadata& vm, const Metadata& project, const std::string& name) {
    const auto own = value_in(vm, name);
    const auto shared = value_in(project, name);
    const std::string value = own.value_or(shared.value_or(""));
    return {as_agent_reads(own).value_or(as_agent_reads(shared).value_or(false)), lower(value) == "true",
            name + "=" + value};
}

}  // namespace

Metadata summary_of(const Dictionary& items, bool windows) {
    Metadata summary{.has_old_item = !trim(value_of(items, "sshKeys")).empty(), .windows = windows};
    for (const auto& [name, value] : items) {
        if (name.starts_with(os_login_switch) || name == block_switch || name == "enable-guest-attributes") {
            summary.switches.push_back(name + "=" + value);
        }
    }
    for (const auto& line : gce::keys_in(items)) {
        if (line.user.empty()) continue;
        summary.keys.push_back(
            {line.user, digest({line.blob}), std::max<std::int64_t>(line.expires.value_or(0), 0), line.is_jobs});
    }
    return summary;
}

LoginRules rules_of(const Metadata& vm, const Metadata& project) {
    const auto is_on = [&](const char* name) { return read_switch(vm, project, name).for_gcloud; };
    const Switch os_login = read_switch(vm, project, os_login_switch);
    const Switch block = read_switch(vm, {}, block_switch);
    LoginRules rules{.os_login = os_login.for_agent && !vm.windows,
                     .guest_attributes = is_on("enable-guest-attributes")};
    if (rules.os_login) {
        rules.certificates = is_on("enable-oslogin-certificates");
        rules.security_keys = is_on("enable-oslogin-sk");
    } else {
        rules.blocks_project_keys = block.for_agent || vm.has_old_item;
        if (block.for_agent && !block.for_gcloud && !vm.has_old_item) rules.misread = block.assignment;
    }
    if (os_login.for_agent != os_login.for_gcloud && !vm.windows) rules.misread = os_login.assignment;
    return rules;
}

UserKeys keys_of(const Metadata& metadata, const std::string& user, const std::string& own_key) {
    const std::string own = digest({own_key});
    UserKeys found;
    for (const auto& key : metadata.keys) {
        if (key.user != user) continue;
        found.is_known = true;
        if (key.digest == own) {
            found.own_expires = std::max(found.own_expires, key.expires);
        } else if (key.expires == gce::never) {
            found.has_lasting = true;
            found.has_lasting_of_job = found.has_lasting_of_job || key.is_jobs;
        }
    }
    return found;
}

Standing standing_of(const Metadata& vm, const Metadata& project, const std::string& user, const std::string& own_key) {
    const LoginRules rules = rules_of(vm, project);
    return {rules, keys_of(vm, user, own_key),
            rules.blocks_project_keys ? UserKeys{} : keys_of(project, user, own_key)};
}

JobExpiry job_expiry(const Standing& standing) {
    const auto& [rules, on_vm, in_project] = standing;
    if (rules.os_login) return JobExpiry::safe;
    const UserKeys& first = rules.blocks_project_keys ? on_vm : in_project;
    if (first.own_expires == gce::never) return JobExpiry::unsafe;
    if (first.has_lasting) return JobExpiry::safe;
    return on_vm.has_lasting_of_job && on_vm.own_expires != gce::never ? JobExpiry::safe_on_vm : JobExpiry::unsafe;
}

Error misread_switch(const std::string& assignment) {
    return {"gcloud and the guest agent read '" + assignment +
                "' in metadata differently, so gcloud would put the key in the wrong place",
            "Write TRUE or FALSE there, or set tunnel = native"};
}

}  // namespace iapssh::login

#include "iapssh/login/metadata.hpp"

#include <algorithm>

namespace iapssh::login {
namespace {

constexpr const char* block_switch = "block-project-ssh-keys";

// Go's ParseBool. The agent takes any other value for none.
std::optional<bool> read_switch(const Metadata& metadata, const std::string& name) {
    for (const auto& assignment : metadata.switches) {
        if (!assignment.starts_with(name + "=")) continue;
        const std::string value = assignment.substr(name.size() + 1);
        if (has_word({"1", "t", "T", "true", "True", "TRUE"}, value)) return true;
        if (has_word({"0", "f", "F", "false", "False", "FALSE"}, value)) return false;
    }
    return std::nullopt;
}

}  // namespace

Metadata summary_of(const Dictionary& items, bool windows) {
    Metadata summary{.has_old_item = !value_of(items, "sshKeys").empty(), .windows = windows};
    for (const auto& [name, value] : items) {
        if (name.starts_with("enable-oslogin") || name == block_switch || name == "enable-guest-attributes") {
            summary.switches.push_back(name + "=" + value);
        }
    }
    for (const auto& line : gce::keys_in(items)) {
        if (line.user.empty()) continue;
        summary.keys.push_back({line.user, digest({line.blob}), std::max<std::int64_t>(line.expires, 0)});
    }
    return summary;
}

bool blocks_project_keys(const Metadata& vm) {
    return vm.has_old_item || read_switch(vm, block_switch).value_or(false);
}

Standing standing_of(const Metadata& vm, const Metadata& project, const std::string& user, const std::string& own_key) {
    const auto is_on = [&](const char* name) {
        return read_switch(vm, name).value_or(read_switch(project, name).value_or(false));
    };
    Standing standing{.os_login = is_on("enable-oslogin") && !vm.windows,
                      .guest_attributes = is_on("enable-guest-attributes")};
    if (standing.os_login) {
        standing.certificates = is_on("enable-oslogin-certificates");
        standing.security_keys = is_on("enable-oslogin-sk");
        return standing;
    }
    const auto has_key_in = [&, own = digest({own_key})](const Metadata& metadata) {
        bool found = false;
        for (const auto& key : metadata.keys) {
            if (key.user != user) continue;
            found = true;
            if (key.digest == own) standing.enrolled_until = std::max(standing.enrolled_until, key.expires);
        }
        return found;
    };
    standing.blocks_project_keys = blocks_project_keys(vm);
    standing.has_key_on_vm = has_key_in(vm);
    standing.has_key_in_project = !standing.blocks_project_keys && has_key_in(project);
    return standing;
}

Step decide(const Standing& standing, const Caller& caller, std::int64_t needed_until) {
    if (caller.never_enrols) return Step::use_own_keys;
    if (standing.enrolled_until > needed_until) return Step::use_gclouds_key;
    if (caller.has_own_keys) return Step::use_own_keys;
    if (standing.os_login) return standing.certificates ? Step::sign : Step::write_to_profile;
    // A key makes its user, with sudo, wherever it is read. So it reaches no further than the user's other keys do.
    if (standing.has_key_in_project) return Step::write_to_project;
    if (standing.has_key_on_vm) return Step::write_to_vm;
    if (!caller.may_make_user) return Step::refuse;
    return standing.blocks_project_keys ? Step::write_to_vm : Step::write_to_project;
}

}  // namespace iapssh::login

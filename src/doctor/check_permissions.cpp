#include <array>

#include "doctor/remedies.hpp"
#include "iapssh/doctor/checks.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/gce/retry.hpp"

namespace iapssh::doctor {
namespace {

std::string purpose_of(const login::Permission& permission) {
    constexpr std::array purposes = {"To read the VMs",
                                     "To find the zones of the VMs",
                                     "To log in, where a VM uses OS Login",
                                     "For sudo, where a VM uses OS Login",
                                     "To enrol a key, only where a VM does not use OS Login",
                                     "To enrol a key, only where a VM does not use OS Login",
                                     "To read published host keys",
                                     "To log in, where a VM has a service account"};
    if (permission.resource == gce::Resource::tunnel) return "To open tunnels";
    return purposes.at(static_cast<std::size_t>(permission.need));
}

}  // namespace

Check check_permissions(session::Backend& backend, const gce::Instance& vm, const login::Standing* standing,
                        bool needs_lookup, int port) {
    const std::string principal = backend.principal();
    Deadline deadline(backend.clock, Seconds(0));
    Check check{"permissions", Status::ok, "all that " + gce::who(principal) + " needs"};
    check.project = vm.vm.project;
    Words sentences;
    login::HeldPermissions held;
    try {
        held = gce::retried(deadline, [&] { return login::held_permissions(backend.client, vm, deadline); });
    } catch (const Error& error) {
        const std::string untested = "cannot be tested: " + error.cause();
        const Words enable = {"gcloud services enable cloudresourcemanager.googleapis.com --project=" + vm.vm.project};
        if (standing != nullptr) return {"permissions", Status::warn, untested, enable};
        sentences.push_back(untested + ". All are taken to be missing");
    }
    const auto list = [&](const std::vector<login::Permission>& permissions) {
        Words names;
        for (const auto& permission : permissions) {
            const bool is_wider = permission.resource == gce::Resource::project && permission.name.starts_with("iam.");
            names.push_back(permission.name + (is_wider ? " on the project" : ""));
            append_new(check.missing, {permission.name});
            const std::string command = grant_command(permission, vm, port, principal);
            if (has_word(check.fixes, command)) continue;
            check.fixes.push_back(command);
            // Once a policy has a condition, gcloud asks about each binding that names none.
            const bool names_none = command.starts_with("gcloud projects") && !contains(command, "--condition");
            check.request.push_back("# " + purpose_of(permission) + "\n" + command +
                                    (names_none ? " --condition=None" : ""));
        }
        return join(names, ", ");
    };
    const auto [required, optional] = login::missing_permissions(held, vm, standing, needs_lookup);
    if (!required.empty()) sentences.push_back(gce::who(principal) + " lacks " + list(required));
    if (!optional.empty()) sentences.push_back("Some uses also need " + list(optional));
    if (sentences.empty()) return check;
    if (standing == nullptr) sentences.emplace_back("Which of these apply shows once the VM can be read");
    sentences.emplace_back("If it was granted in the last few minutes, it may just need time");
    check.detail = join(sentences, ". ");
    check.status = required.empty() ? Status::warn : Status::fail;
    return check;
}

}  // namespace iapssh::doctor

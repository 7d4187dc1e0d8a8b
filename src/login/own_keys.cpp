#include "iapssh/login/own_keys.hpp"

#include <algorithm>

#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::login {
namespace {

// rsync or scp may stand between sshpass and us.
bool runs_under_sshpass() {
    auto process = os::inspect_process(os::parent_id());
    for (int level = 0; level < 3 && process && !process->argv.empty(); ++level) {
        if (after_last(process->argv.front(), '/') == "sshpass") return true;
        process = os::inspect_process(process->parent);
    }
    return false;
}

}  // namespace

bool brings_key(const openssh::Call& call, bool with_agent, os::Runner& runner) {
    const Words files = openssh::all_values(call, "identityfile");
    const auto is_there = [](const std::string& file) {
        return contains(file, "%") || os::exists(os::expand_path(file, os::current_folder(), os::environment()));
    };
    if (std::any_of(files.begin(), files.end(), is_there)) return true;
    // Ansible's own agent comes as an option.
    const std::string agent = openssh::first_value(call, "identityagent").value_or(os::env("SSH_AUTH_SOCK"));
    const auto ssh_add = with_agent && os::exists(agent) ? os::find_program("ssh-add") : std::nullopt;
    return ssh_add && runner.run({{*ssh_add, "-l"}, {{"SSH_AUTH_SOCK", agent}}}, {.timeout = Seconds(30)}).status == 0;
}

Password password_of(const openssh::Call& call) {
    // Ansible says so for every host that has none.
    if (parse_bool(openssh::first_value(call, "passwordauthentication").value_or("")) == false) return Password::none;
    if (runs_under_sshpass()) return Password::terminal;
    const bool forced = !os::env("SSH_ASKPASS").empty() && os::env("SSH_ASKPASS_REQUIRE") == "force";
    return forced ? Password::askpass : Password::none;
}

bool never_enrols(bool enrol, const openssh::Call& call, const gce::Vm& vm) {
    return !enrol || vm.in_group() || is_domain_user(openssh::user_of(call));
}

}  // namespace iapssh::login

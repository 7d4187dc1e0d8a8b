#include "iapssh/gcloud/commands.hpp"

#include <algorithm>

#include "iapssh/gcloud/credentials.hpp"
#include "iapssh/openssh/programs.hpp"
#include "iapssh/os/descriptor.hpp"

namespace iapssh::gcloud {
namespace {

using openssh::Call;
using openssh::Options;

os::Command compute_command(const Config& config, const std::string& verb, const gce::Vm& vm, const Words& operands) {
    Words words = {"compute", verb};
    append(words, operands);
    words.push_back("--project=" + vm.project);
    append(words, vm.in_group() ? Words{"--region=" + vm.zone, "--network=" + vm.network, "--dest-group=" + vm.group}
                                : Words{"--zone=" + vm.zone});
    append(words, config.flags().words({Reach::tunnel}));
    return command(config, words);
}

std::string destination(const Call& call, const gce::Vm& vm) {
    const std::string user = openssh::user_of(call);
    return user.empty() ? vm.name : user + "@" + vm.name;
}

os::Command ssh_or_scp(const Config& config, const std::string& verb, const Call& call, const gce::Vm& vm,
                       const Words& key_flags, const Words& operands) {
    os::Command result = compute_command(config, verb, vm, operands);
    result.argv.emplace_back("--tunnel-through-iap");
    append(result.argv, key_flags);
    append(result.argv, config.flags().words({verb == "ssh" ? Reach::ssh : Reach::scp}));
    if (const auto checking = openssh::host_key_checking(call); checking != "accept-new") {
        result.argv.push_back("--strict-host-key-checking=" + checking);
    }
    // Not after "--": gcloud's wait for a new key does not see the options there.
    const std::string port = std::to_string(openssh::port_of(call).value_or(22));
    if (port != "22") result.argv.push_back(verb == "ssh" ? "--ssh-flag=-p" + port : "--port=" + port);
    return result;
}

// gcloud puts -t first, which would turn the caller's -tt into -t and give every command a terminal.
Options undo_terminal(const Call& call) {
    const std::string wanted = lower(openssh::first_value(call, "requesttty").value_or("auto"));
    if (openssh::has_letter(call, "tT")) return {{'T'}};
    if (wanted == "force") return {{'T'}, {'t'}, {'t'}};
    const bool login = wanted == "auto" && call.operands.size() == 1 && os::is_terminal(0);
    return login || parse_bool(wanted).value_or(false) ? Options{} : Options{{'T'}};
}

Words scp_operands(const Call& call, const gce::Vm& vm) {
    Words operands = openssh::operands_for(call, destination(call, vm));
    for (std::size_t index = 0; index < operands.size(); ++index) {
        std::string& operand = operands[index];
        // gcloud would take these local names for a flag or for a host.
        const bool local = !openssh::parse_operand(call.tool, call.operands[index]);
        if (local && !operand.starts_with('/') && (operand.starts_with('-') || contains(operand, ":"))) {
            operand.insert(0, "./");
        }
    }
    return operands;
}

}  // namespace

os::Command command(const Config& config, const Words& words) {
    // gcloud's own complaint may quote the file, or be a traceback.
    if (const auto& file = config.credential_source().file; !file.problem.empty()) throw file.error(file.problem);
    os::Command result{{config.program()}};
    // For OS Login gcloud takes the name from core/account alone, whichever file it uses, and crashes without one.
    const auto account = config.credential_source().kind == CredentialSource::Kind::file ? known_account(config) : "";
    if (!account.empty()) result.variables[variable_of("core/account")] = account;
    append(result.argv, words);
    append(result.argv, config.flags().words({Reach::all}));
    return result;
}

os::Command unattended(os::Command command) {
    Words& argv = command.argv;
    argv.insert(std::find(argv.begin(), argv.end(), "--"),
                {"--quiet", "--user-output-enabled", "--no-log-http", "--verbosity=error"});
    command.variables["CLOUDSDK_CORE_SHOW_STRUCTURED_LOGS"] = "always";
    return command;
}

os::Command tunnel_command(const Config& config, const gce::Vm& vm, int port) {
    return unattended(
        compute_command(config, "start-iap-tunnel", vm, {vm.name, std::to_string(port), "--listen-on-stdin"}));
}

os::Command listening_command(const Config& config, const gce::Vm& vm, int port, int local_port) {
    const Words operands = {vm.name, std::to_string(port), "--local-host-port=127.0.0.1:" + std::to_string(local_port)};
    os::Command result = unattended(compute_command(config, "start-iap-tunnel", vm, operands));
    result.variables["PYTHONUNBUFFERED"] = "1";
    return result;
}

os::Command session_command(const Config& config, const Call& call, const gce::Vm& vm, const Words& key_flags,
                            const Options& options, bool quiet) {
    const bool copies = call.tool == openssh::Tool::scp;
    os::Command result = ssh_or_scp(config, copies ? "scp" : "ssh", call, vm, key_flags,
                                    copies ? scp_operands(call, vm) : Words{destination(call, vm)});
    result.secrets = openssh::secrets_of(call);
    result.argv.emplace_back("--verbosity=error");  // no notice about NumPy
    if (quiet) append(result.argv, {"--quiet", "--no-user-output-enabled"});
    append_new(result.argv, config.flags().words({Reach::display}));
    if (copies) {
        for (const auto& word : openssh::render(options)) result.argv.push_back("--scp-flag=" + word);
        return result;
    }
    result.argv.emplace_back("--");
    append(result.argv, openssh::render({call.tool, undo_terminal(call) + options,
                                         Words(call.operands.begin() + 1, call.operands.end())}));
    return result;
}

}  // namespace iapssh::gcloud

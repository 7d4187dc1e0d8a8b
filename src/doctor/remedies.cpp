#include "doctor/remedies.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/os/sockets.hpp"

namespace iapssh::doctor {

std::string member_of(const std::string& account) {
    if (account.empty()) return "user:ACCOUNT";
    if (contains(account, "://")) return shell_quote(account);
    return shell_quote((account.ends_with(".gserviceaccount.com") ? "serviceAccount:" : "user:") + account);
}

std::string grant_command(const login::Permission& permission, const gce::Instance& vm, int port,
                          const std::string& account) {
    const gce::Vm& at = vm.vm;
    const std::string binding = sformat("--member={} --role={}", member_of(account), permission.role);
    if (at.in_group()) {
        return sformat("gcloud iap tcp dest-groups add-iam-policy-binding --dest-group={} --project={} --region={} {}",
                       at.group, at.project, at.zone, binding);
    }
    if (permission.resource == gce::Resource::service_account && !vm.service_account.empty()) {
        return sformat("gcloud iam service-accounts add-iam-policy-binding {} {}", shell_quote(vm.service_account),
                       binding);
    }
    // A key that may not go into the project goes to the VM.
    if (!at.zone.empty() &&
        (permission.resource == gce::Resource::instance || permission.name.ends_with("setCommonInstanceMetadata"))) {
        return sformat("gcloud compute instances add-iam-policy-binding {} {}", at.arguments(), binding);
    }
    std::string command = sformat("gcloud projects add-iam-policy-binding {} {}", at.project, binding);
    if (permission.resource != gce::Resource::tunnel) return command;
    // gcloud has no command for the policy of one VM's tunnel.
    const std::string address = os::canonical_address(vm.internal_address);
    const std::string to_address = address.empty() ? "" : "destination.ip == \"" + address + "\" && ";
    return command + " " +
           shell_quote(sformat("--condition=title=iap-{},expression={}destination.port == {}",
                               first_set({at.name, "ssh"}), to_address, port));
}

Words serial_console_commands(const gce::Instance& vm) {
    Words commands = {"gcloud compute connect-to-serial-port " + vm.vm.arguments()};
    if (!parse_bool(value_of(vm.metadata, "serial-port-enable")).value_or(false)) {
        commands.insert(commands.begin(), "gcloud compute instances add-metadata " + vm.vm.arguments() +
                                              " --metadata=serial-port-enable=TRUE");
    }
    return commands;
}

Words firewall_commands(const gce::Instance& vm, int port) {
    const bool ipv6 = contains(vm.internal_address, ":");
    const std::string tag = sformat("allow-iap-{}{}", port, ipv6 ? "-ipv6" : "");
    // In a Shared VPC the network, and so the rule, belongs to another project.
    const std::string owner = first_set({between(vm.network, "/projects/", "/"), vm.vm.project});
    return {sformat("gcloud compute firewall-rules create {0} --project={1} --network={2} --allow=tcp:{3} "
                    "--source-ranges={4} --target-tags={0}",
                    tag, shell_quote(owner), shell_quote(after_last(vm.network, '/')), port,
                    ipv6 ? gce::iap_range_ipv6 : gce::iap_range),
            sformat("gcloud compute instances add-tags {} --tags={}", vm.vm.arguments(), tag)};
}

}  // namespace iapssh::doctor

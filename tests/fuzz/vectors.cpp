// Command lines: ssh, scp, sftp and Ansible's, with the hosts and times in them.
#include "fuzz.hpp"
#include "iapssh/ansible/command_line.hpp"
#include "iapssh/base/clock.hpp"
#include "iapssh/gce/vm.hpp"
#include "iapssh/gcloud/proxy_command.hpp"
#include "iapssh/openssh/intent.hpp"

using namespace iapssh;

void fuzz(const std::string& input) {
    Words words = split(input, '\n');
    parse_duration(words.front());
    if (const auto vm = gce::parse_qualified(words.front()); vm && !vm->zone.empty()) {
        require(gce::parse_qualified(vm->path()) == vm);
    }
    Words ansible_argv = {"python3", "ansible-playbook"};
    append(ansible_argv, words);
    require(ansible::parse_command_line(ansible_argv).has_value());

    const auto takes_value = [](const std::string& name) { return name == "zone"; };
    const auto call = openssh::parse(static_cast<openssh::Tool>(input.size() % 3), words, takes_value);
    require(openssh::operands_for(call, "vm").size() == call.operands.size());
    require(openssh::transport_options(call).size() <= openssh::session_options(call).size());
    openssh::port_of(call);
    gcloud::read_proxy_command("gcloud compute ssh " + input, {"host", "host"}, {});
}

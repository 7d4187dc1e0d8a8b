#include "iapssh/ansible/command_line.hpp"
#include "iapssh/ansible/config_edit.hpp"
#include "iapssh/ansible/hosts.hpp"
#include "support.hpp"

namespace iapssh::ansible {
namespace {

std::optional<CommandLine> line(const std::string& text) {
    return parse_command_line(split(text, ' '));
}

ConfigEdit with_executables(const std::string& text) {
    ConfigEdit edit(text, "f");
    edit.set_executables("");
    return edit;
}

TEST(CommandLine, ReadsOptionsAsArgparseDoes) {
    const auto run = line(
        "python3 -u /bin/ansible-playbook -vbi a -ib -i=c --inventory-f=d --become x.yml -e k=v "
        "--ssh-extra-args=-ie -t i --vault-pass f -- -y.yml");
    ASSERT_TRUE(run);
    EXPECT_EQ(run->inventories, (Words{"a", "b", "c", "d"}));
    EXPECT_EQ(run->playbooks, (Words{"x.yml", "-y.yml"}));
    EXPECT_EQ(run->extra_vars, Words{"k=v"});
    EXPECT_EQ(run->vault_password_files, Words{"f"});
}

TEST(CommandLine, KnowsAnsibleFromItsLookalikes) {
    for (const char* run :
         {"python3.12 ansible all", "/x/python -m ansible playbook a", "python -m ansible.cli.adhoc a",
          "platform-python /usr/bin/ansible-playbook-3 a", "python3 /nix/.ansible-playbook-wrapped a"}) {
        EXPECT_TRUE(line(run)) << run;
    }
    for (const char* other : {"sudo -u ansible sh", "vim ansible-playbook", "python3 ansible-inventory",
                              "python -c ansible", "python -m ansible", "python -X"}) {
        EXPECT_FALSE(line(other)) << other;
    }
}

HostVars host_with(const std::string& variables) {
    return parse_hosts(R"({"_meta": {"hostvars": {"h.x": {)" + variables + "}}}}").at(0);
}

TEST(Hosts, FollowsPlainReferencesOnly) {
    EXPECT_EQ(
        host_with(R"("zone": "{{ a }}-{{inventory_hostname_short}}", "a": {"__ansible_unsafe": "{{ b }}"})").zone.value,
        "{{ b }}-h");
    for (const char* zone : {R"("{{ zone }}")", R"("{{ a | b }}")", R"("{% if %}")", R"("{{ missing }}")", R"("{{")",
                             "[1]", R"({"__ansible_vault": "x"})"}) {
        EXPECT_NE(host_with(std::string(R"("a": "b", "zone": )") + zone).zone.problem, "") << zone;
    }
}

TEST(Hosts, IncludesThoseWithoutVariablesAndSkipsChatter) {
    const std::string listing = R"(hello
{"web": {"hosts": ["NaN"], "vars": {
    "x": NaN,
    "y": -Infinity
}}})";
    EXPECT_EQ(parse_hosts(listing).at(0).name, "NaN");
    EXPECT_ERROR(parse_hosts("[]"), "something other than JSON");
}

TEST(SetExecutables, KeepsIndentsAndSettles) {
    const std::string three = "ssh_executable = iapssh\nscp_executable = iapscp\nsftp_executable = iapsftp\n";
    EXPECT_EQ(with_executables("[a]\nb = 1").text(), "[a]\nb = 1\n\n[ssh_connection]\n" + three);
    EXPECT_EQ(with_executables("[ssh_connection]\n  x = 1\n    2\n").text(),
              "[ssh_connection]\n  x = 1\n    2\n  " + join(split_list(three, "\n"), "\n  ") + "\n");
    const std::string elsewhere = "[ssh_connection]\n" + replace_all(three, "= ", "= /opt/");
    EXPECT_TRUE(with_executables(elsewhere).changes().empty());
}

}  // namespace
}  // namespace iapssh::ansible

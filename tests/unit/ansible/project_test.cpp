#include "iapssh/ansible/project.hpp"

#include <gtest/gtest.h>

namespace iapssh::ansible {
namespace {

TEST(UsersInAFile, LiteralNamesCountInEachSpelling) {
    const std::vector<std::pair<std::string, std::string>> files = {
        {"production", "web-1 ansible_user=deploy zone=us-east1-b\r\n"},
        {"hosts.ini", "[all:vars]\nansible_ssh_user = 'deploy' # ours\n"},
        {"inventory.txt", "web-1\tansible_ssh_common_args='-o A=b'\tansible_user=\"deploy\"\n"},
        {"group_vars/all", "ansible_user: deploy  # ours\n"},
        {"hosts.yml", "all:\n  hosts:\n    web-1: {ansible_user: deploy, zone: a}\n"},
        {"hosts.json", R"({"all": {"vars": {"ansible_user": "deploy"}}})"},
        {"site.yml", "- remote_user: \"deploy\"\n  hosts: all\n"},
        {"site.yaml", "- add_host: name=new ansible_user=deploy\n"},
        {"vms.gcp.yml", "plugin: gcp_compute\ncompose:\n  ansible_user: \"'deploy'\"\n"},
    };
    for (const auto& [name, text] : files) EXPECT_EQ(users_in(name, text), Words{"deploy"}) << text;
}

TEST(UsersInAFile, NothingElseDoes) {
    const std::vector<std::pair<std::string, std::string>> files = {
        {"hosts", "web-1 ansible_user=sa_{{ team }}\n# web-2 ansible_user=old\n; web-3 ansible_user=old\n"},
        {"hosts", "web-1 my_ansible_user=a ansible_user_id=b ansible_user=\"c {{ d }}\" ansible_user=\n"},
        {"hosts.bak", "web-1 ansible_user=old\n"},
        {"group_vars/all.yml", "ansible_user: \"{{ lookup('env', 'USER') }}\"\nansible_ssh_user: sa_{{ team }}\n"},
        {"group_vars/all.yml", "ansible_user: null\nansible_ssh_user: !vault |\n  $ANSIBLE_VAULT\nremote_user: bob\n"},
        {"site.yml", "- name: Set ansible_user: bob\n  when: ansible_user == root\n  msg: ansible_user=bob\n"},
        {"ci.yml", "run: ansible-playbook -e ansible_user=ci -e '{\"ansible_user\": \"ci\"}'\n"},
        {"Makefile", "all:\n\tansible-playbook site.yml \\\n\t-e ansible_user=ci\n"},
        {"deploy", "#!/bin/sh\nansible_user=ci\n"},
        {"README.md", "ansible_user: someone\n"},
        {"vms.gcp.yml", "plugin: gcp_compute\ncompose:\n  ansible_user: labels.user\n"},
    };
    for (const auto& [name, text] : files) EXPECT_EQ(users_in(name, text), Words{}) << text;
}

}  // namespace
}  // namespace iapssh::ansible

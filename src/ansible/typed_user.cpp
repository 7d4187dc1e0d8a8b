#include "iapssh/ansible/typed_user.hpp"

#include <algorithm>

#include "iapssh/os/files.hpp"

namespace iapssh::ansible {
namespace {

// Whether it is one of the values among NAME=VALUE, JSON, YAML or ssh's options. Any variable may lead to the user.
bool is_value_in(const std::string& text, const std::string& user) {
    const Words words = split_list(replace_all(replace_all(text, "=", " = "), ":", " = "), " \t\r\n\"',{}[]");
    for (std::size_t at = 0; at < words.size(); ++at) {
        const bool is_name = at + 1 < words.size() && words[at + 1] == "=";
        if (!is_name && (words[at] == user || words[at] == "-l" + user)) return true;
    }
    return false;
}

bool is_named_in(const std::string& playbook, const std::string& user) {
    const Words lines = split_list(os::reads_once(playbook) ? "" : os::read_file(playbook).value_or(""), "\n");
    return std::any_of(lines.begin(), lines.end(), [&](const std::string& line) {
        Words words = split_list(line.substr(0, line.find('#')), " \t\"'");
        std::erase(words, "-");
        return words.size() == 2 && words[1] == user &&
               has_word({"remote_user:", "ansible_user:", "ansible_ssh_user:"}, words[0]);
    });
}

}  // namespace

bool may_have_typed(const Run& run, const std::string& user) {
    const auto line = parse_command_line(run.process.argv);
    if (!line) return true;  // a program that runs Ansible itself
    Words typed = line->users;
    std::copy_if(line->extra_vars.begin(), line->extra_vars.end(), std::back_inserter(typed),
                 [](const std::string& text) { return !text.starts_with('@'); });
    append(typed, line->ssh_common_args);
    append(typed, line->ssh_extra_args);
    for (const char* name : {"REMOTE_USER", "SSH_ARGS", "SSH_COMMON_ARGS", "SSH_EXTRA_ARGS"}) {
        typed.push_back(value_of(run.environment, std::string("ANSIBLE_") + name));
    }
    return std::any_of(typed.begin(), typed.end(), [&](auto& text) { return is_value_in(text, user); }) &&
           std::none_of(line->playbooks.begin(), line->playbooks.end(),
                        [&](auto& path) { return is_named_in(os::absolute_path(path, run.folder), user); });
}

}  // namespace iapssh::ansible

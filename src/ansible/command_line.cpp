#include "iapssh/ansible/command_line.hpp"

#include <algorithm>

namespace iapssh::ansible {
namespace {

struct Valued {
    std::string_view name;
    char letter;
    Words CommandLine::*list;
};

const std::initializer_list<Valued> kept = {
    {"inventory-file", 'i', &CommandLine::inventories},
    {"extra-vars", 'e', &CommandLine::extra_vars},
    {"vault-id", 0, &CommandLine::vault_ids},
    {"vault-password-file", 0, &CommandLine::vault_password_files},
    {"vault-pass-file", 0, &CommandLine::vault_password_files},
    {"playbook-dir", 0, &CommandLine::playbook_dirs},
    {"ssh-common-args", 0, &CommandLine::ssh_common_args},
    {"ssh-extra-args", 0, &CommandLine::ssh_extra_args},
};

// The other options that take a value, which must not be mistaken for a playbook or an option.
constexpr Valued other{};
constexpr std::string_view other_letters = "aBcflmMPtTu";
constexpr std::string_view other_names =
    " args background become-method become-pass-file become-password-file become-user conn-pass-file"
    " connection-password-file forks key-file limit module-name module-path poll private-key scp-extra-args"
    " sftp-extra-args skip-tags start-at-task tags task-timeout timeout tree user";

// argparse takes any unambiguous prefix, and an ambiguous one would have ended the run.
const Valued* find_long(const std::string& name) {
    if (name == "become") return nullptr;  // a whole option, though it begins others
    const auto* found = std::find_if(kept.begin(), kept.end(), [&](auto& one) { return one.name.starts_with(name); });
    return found != kept.end() ? found : contains(other_names, " " + name) ? &other : nullptr;
}

const Valued* find_short(char letter) {
    const auto* found = std::find_if(kept.begin(), kept.end(), [&](auto& one) { return one.letter == letter; });
    return found != kept.end() ? found : contains(other_letters, {&letter, 1}) ? &other : nullptr;
}

// The option in a word that takes a value, and the value if the word holds it.
std::pair<const Valued*, std::optional<std::string>> valued_option_in(const std::string& word) {
    if (word.starts_with("--")) {
        const auto equals = word.find('=');
        if (equals == std::string::npos) return {find_long(word.substr(2)), std::nullopt};
        return {find_long(word.substr(2, equals - 2)), word.substr(equals + 1)};
    }
    for (std::size_t at = 1; at < word.size(); ++at) {
        const Valued* option = find_short(word[at]);
        if (option == nullptr) continue;
        if (at + 1 == word.size()) return {option, std::nullopt};
        return {option, word.substr(at + (word[at + 1] == '=' ? 2 : 1))};
    }
    return {nullptr, std::nullopt};
}

void read_arguments(const Words& argv, std::size_t at, bool has_playbooks, CommandLine& result) {
    bool terminated = false;
    for (; at < argv.size(); ++at) {
        const std::string& word = argv[at];
        if (terminated || word.size() < 2 || word.front() != '-') {
            if (has_playbooks) result.playbooks.push_back(word);
            continue;
        }
        terminated = word == "--";
        auto [option, value] = valued_option_in(word);
        if (terminated || option == nullptr) continue;
        if (!value && ++at == argv.size()) return;
        if (!value) value = argv[at];
        if (option->list != nullptr) (result.*option->list).push_back(*value);
    }
}

// "playbook", "adhoc" or "console"; empty for other scripts.
std::string tool_of_script(const std::string& path) {
    std::string name = after_last(path, '/');
    if (name.starts_with('.') && name.ends_with("-wrapped")) name = between(name, ".", "-wrapped");  // Nix
    // Some distributions add a version: ansible-playbook-3, ansible-playbook-3.11.
    name.resize(name.find_last_not_of("-.0123456789") + 1);
    if (name == "ansible") return "adhoc";
    return name.starts_with("ansible-") ? name.substr(8) : "";
}

}  // namespace

std::optional<CommandLine> parse_command_line(const Words& argv) {
    if (argv.size() < 2 || !contains(lower(after_last(argv[0], '/')), "python")) return std::nullopt;
    std::size_t at = 1;
    while (at < argv.size() && argv[at].starts_with('-') && argv[at] != "-m") {
        if (argv[at] == "-c") return std::nullopt;
        at += argv[at] == "-W" || argv[at] == "-X" ? 2 : 1;
    }
    if (at >= argv.size()) return std::nullopt;

    CommandLine result{.interpreter = argv[0]};
    std::string tool;
    if (argv[at] != "-m") {
        result.script = argv[at];
        tool = tool_of_script(argv[at]);
    } else if (at + 2 < argv.size() && argv[at + 1] == "ansible") {
        tool = argv[at += 2];
    } else if (at + 1 < argv.size() && argv[at + 1].starts_with("ansible.cli.")) {
        tool = after_last(argv[++at], '.');
    }
    if (tool != "playbook" && tool != "adhoc" && tool != "console") return std::nullopt;
    read_arguments(argv, at + 1, tool == "playbook", result);
    return result;
}

}  // namespace iapssh::ansible

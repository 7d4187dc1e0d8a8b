#include "iapssh/ansible/inventory.hpp"

#include "iapssh/ansible/plugin.hpp"
#include "iapssh/base/error.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::ansible {
namespace {

constexpr const char* any_host_name = "any.host.iapssh.invalid";

constexpr const char* way_around =
    "name the VM without it: --project={{ project }} --zone={{ zone }} in ansible_ssh_common_args";

std::string pipe_problem(const std::string& path) {
    return os::reads_once(path) ? path + " is a pipe, so the inventory cannot be read again" : "";
}

std::string source_problem(const std::string& source) {
    if (source.starts_with('/') && !os::exists(source)) return "the inventory " + source + " does not exist";
    return pipe_problem(source);
}

SshArgs default_ssh_args(const Inventory& inventory) {
    const CommandLine line = inventory.run ? inventory.run->command_line : CommandLine{};
    const auto setting = [&](const std::string& name, const Words& given) {
        const auto configured = inventory.config.get("ANSIBLE_" + upper(name), "ssh_connection", name);
        return std::pair("ansible_" + name, given.empty() ? configured.value_or("") : given.back());
    };
    return {setting("ssh_args", {}), setting("ssh_common_args", line.ssh_common_args),
            setting("ssh_extra_args", line.ssh_extra_args)};
}

Words reader_of(const Inventory& inventory) {
    if (inventory.run) {
        const CommandLine& line = inventory.run->command_line;
        const std::string script = os::absolute_path(line.script, inventory.run->folder);
        const std::string search_path = value_of(inventory.run->environment, "PATH");
        if (line.script.empty()) {
            const auto python = contains(line.interpreter, "/")
                                    ? os::absolute_path(line.interpreter, inventory.run->folder)
                                    : os::find_program(line.interpreter, search_path);
            if (python) return {*python, "-m", "ansible", "inventory"};
        }
        const std::string beside = os::parent_folder(script) + ":" + os::parent_folder(os::real_path(script));
        if (auto path = os::find_program("ansible-inventory", line.script.empty() ? search_path : beside)) {
            return {*path};
        }
    }
    if (auto path = os::find_program("ansible-inventory")) return {*path};
    throw Error("ansible-inventory is not on PATH, so " + inventory.sources.front() + " cannot be read",
                "Install Ansible, or write the host as NAME.ZONE.PROJECT");
}

os::Command listing_command(const Inventory& inventory, const std::string& playbook_folder) {
    // By default a source that fails is a warning, and its hosts are silently absent.
    os::Command command{reader_of(inventory),
                        {{"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true"},
                         {"ANSIBLE_INVENTORY_EXPORT", "false"},
                         {"ANSIBLE_ASK_VAULT_PASS", "false"},
                         {"ANSIBLE_DEBUG", "false"},
                         {"ANSIBLE_VERBOSITY", "0"},
                         {"ANSIBLE_NOCOLOR", "true"},
                         {"ANSIBLE_FORCE_COLOR", "false"}}};
    if (!inventory.config.path.empty()) command.variables["ANSIBLE_CONFIG"] = inventory.config.path;
    // From 2.22, what Ansible prints itself has every word from a vault masked.
    append(command.argv, {"--output=/dev/stdout", "--list"});
    for (const auto& source : inventory.sources) {
        if (source_problem(source).empty()) command.argv.push_back("--inventory=" + source);
    }
    command.argv.push_back(std::string("--inventory=") + any_host_name + ",");
    const auto plugins = inventory.config.get("ANSIBLE_INVENTORY_ENABLED", "inventory", "enable_plugins");
    if (plugins) command.variables["ANSIBLE_INVENTORY_ENABLED"] = "host_list," + *plugins;
    if (!playbook_folder.empty()) command.argv.push_back("--playbook-dir=" + playbook_folder);
    if (!inventory.run) {
        command.variables["LC_ALL"] = "C.UTF-8";  // Ansible refuses to start in a locale that ssh is content with
        return command;
    }

    const Run& run = *inventory.run;
    for (const auto& variables : run.command_line.extra_vars) {
        const std::string problem =
            variables.starts_with('@') ? pipe_problem(os::absolute_path(variables.substr(1), run.folder)) : "";
        if (!problem.empty()) throw Error(problem, std::string("Save it to a file, or ") + way_around);
        command.argv.push_back("--extra-vars=" + variables);
        if (!variables.starts_with('@')) command.secrets.push_back(command.argv.back());
    }
    for (const auto& id : run.command_line.vault_ids) {
        const std::string source = id.substr(id.find('@') + 1);
        if (source == "prompt" || source == "prompt_ask_vault_pass") continue;
        if (!os::reads_once(os::absolute_path(source, run.folder))) command.argv.push_back("--vault-id=" + id);
    }
    for (const auto& file : run.command_line.vault_password_files) {
        if (!os::reads_once(os::absolute_path(file, run.folder))) {
            command.argv.push_back("--vault-password-file=" + file);
        }
    }
    return command;
}

// Puts a vars plugin in place of Ansible's own. It tells where a project was set, and skips the vault files that cannot
// be opened.
void use_own_vars_plugin(os::Command& command, const Config& config, const std::string& scratch) {
    const std::string plugins = scratch + "/vars_plugins";
    os::make_folders(plugins);
    os::write_atomically(plugins + "/iapssh_vars.py", vars_source);
    Words folders = config.get_paths("ANSIBLE_VARS_PLUGINS", "defaults", "vars_plugins", ":")
                        .value_or(Words{"~/.ansible/plugins/vars", "/usr/share/ansible/plugins/vars"});
    folders.push_back(plugins);
    Words enabled = split_list(
        config.get("ANSIBLE_VARS_ENABLED", "defaults", "vars_plugins_enabled").value_or("host_group_vars"), ",");
    for (auto& name : enabled) {
        if (after_last(name, '.') == "host_group_vars") name = "iapssh_vars";
    }
    command.variables["ANSIBLE_VARS_PLUGINS"] = join(folders, ":");
    command.variables["ANSIBLE_VARS_ENABLED"] = join(enabled, ",");
}

// Takes the vaults out of the command's extra variables, and returns one of them.
std::string skip_extra_vaults(os::Command& command, const Config& config) {
    std::string closed;
    std::erase_if(command.argv, [&](const std::string& word) {
        if (!word.starts_with("--extra-vars=@")) return false;
        const std::string path = os::expand_path(word.substr(word.find('@') + 1), config.folder, config.environment);
        if (os::read_start(path, 14) != "$ANSIBLE_VAULT") return false;
        closed = path;
        return true;
    });
    return closed;
}

// Ansible tries one plugin after another, and each says why it failed. The first complaint is the useful one.
std::string complaint_in(const std::string& err) {
    std::string text = join(split_list(err, whitespace), " ");
    for (const char* start : {"Failed to parse", "ERROR"}) {
        if (const auto at = text.find(start); at != std::string::npos) {
            text.erase(0, at);
            break;
        }
    }
    // Ansible takes a traceback on stderr to mean that the host was reached.
    text = replace_all(text.substr(0, text.find(" [WARNING]")), "Traceback (most recent call last):", "");
    return text.size() > 400 ? text.substr(0, 200) + " ... " + text.substr(text.size() - 200) : text;
}

}  // namespace

Listing read_inventory(const Inventory& inventory, os::Runner& runner, bool ask_for_vault) {
    const os::Scratch scratch;
    const Config& config = inventory.config;
    // Left in an untrusted folder, Ansible would read that folder's ansible.cfg and group_vars after all.
    const os::RunOptions options{.timeout = inventory_time_limit,
                                 .folder = inventory.run || config.folder_trusted ? config.folder : scratch.folder(),
                                 .environment = config.environment,
                                 .keep_terminal = ask_for_vault};
    Listing listing;
    for (const auto& source : inventory.sources) listing.problem = first_set({listing.problem, source_problem(source)});
    for (const auto& folder : playbook_folders(inventory)) {
        log::info("reading the inventory " + join(inventory.sources, ", "));
        os::Command command = listing_command(inventory, folder);
        use_own_vars_plugin(command, config, scratch.folder());
        if (ask_for_vault) command.argv.emplace_back("--ask-vault-pass");
        os::RunResult result = runner.run(command, options);
        const std::string closed = result.status == 0 ? "" : skip_extra_vaults(command, config);
        if (!closed.empty()) {
            log::info("reading it again without the vault files that cannot be opened");
            result = runner.run(command, options);
        }
        if (result.status != 0) {
            log::info("reading it again without the sources that fail");
            listing.problem = "the inventory cannot be read: " + complaint_in(result.err);
            command.variables["ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED"] = "false";
            result = runner.run(command, options);
        }
        if (result.status != 0) {
            throw Error(listing.problem,
                        std::string("Make 'ansible-inventory --list' work without a prompt, or ") + way_around);
        }
        for (auto& host : parse_hosts(result.out, default_ssh_args(inventory), &listing.groups)) {
            host.vault = first_set({closed, host.vault});
            (host.name == any_host_name ? listing.any_host : listing.hosts.emplace_back()) = std::move(host);
        }
    }
    return listing;
}

}  // namespace iapssh::ansible

#include "base/json.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::cli {
namespace {

void list_environments(const Arguments& arguments) {
    std::vector<Words> rows = {{"NAME", "FOLDER", "INVENTORY", "SETTINGS"}};
    boost::json::array list;
    std::string names;
    for (const auto& [name, folder, inventory, config, settings] : config::read_environments()) {
        Words assignments;
        boost::json::object values;
        for (const auto& [key, value] : settings) {
            assignments.push_back(key + "=" + value);
            values[key] = value;
        }
        rows.push_back(
            {name, first_set({folder, "-"}), first_set({inventory, "-"}), first_set({join(assignments, " "), "-"})});
        list.push_back(boost::json::object{
            {"name", name}, {"folder", folder}, {"inventory", inventory}, {"config", config}, {"settings", values}});
        names += name + "\n";
    }
    print(arguments.has("names")  ? names
          : arguments.has("json") ? boost::json::serialize(list) + "\n"
          : list.empty() ? "There is none. Run 'iapssh env add NAME' in an Ansible project, or with --project.\n"
                         : table(rows));
}

// What a call would go by here and now.
config::Environment current_project(const std::string& name, const openssh::LongOptions& flags) {
    const Dictionary settings = config::settings_among(flags);
    if (settings.contains("project") && openssh::find_option(flags, "inventory") == nullptr) {
        return {.name = name, .settings = settings};
    }
    const ansible::Inventory inventory = config::read_config(flags).inventory;
    const ansible::Config& config = inventory.config;
    config::Environment environment{.name = name, .folder = config.folder, .settings = settings};
    if (!config.ignored.empty()) {
        throw Error(config.ignored + " or its folder is not yours alone", "Correct that first");
    }
    if (config.path != config.folder + "/ansible.cfg") environment.config = config.path;
    if (inventory.sources.empty() && config.path.empty()) {
        throw Error("there is no ansible.cfg and no inventory here", "Run this in the project, or give -i or --project",
                    Fault::usage);
    }
    const bool is_the_shells = openssh::find_option(flags, "inventory") != nullptr ||
                               !first_set({os::env("IAPSSH_INVENTORY"), os::env("ANSIBLE_INVENTORY")}).empty();
    Words sources;
    for (const auto& source : is_the_shells ? inventory.sources : Words{}) {
        if (!os::exists(source)) throw Error("the inventory " + source + " does not exist", "Correct it", Fault::usage);
        // What is inside the folder moves with it.
        sources.push_back(source.starts_with(config.folder + "/") ? source.substr(config.folder.size() + 1) : source);
    }
    environment.inventory = join(config.path.empty() && !is_the_shells ? inventory.sources : sources, ",");
    return environment;
}

}  // namespace

int run_env(const Arguments& arguments) {
    const Words& words = arguments.operands;
    if (words.empty()) {
        list_environments(arguments);
    } else if (words.size() == 2 && words[0] == "add") {
        const config::Environment environment = current_project(words[1], arguments.flags);
        config::add_environment(environment);
        print(printable("HOST." + words[1] + " now reaches the hosts of " +
                        first_set({environment.folder, value_of(environment.settings, "project")}) +
                        " from any folder.") +
              "\n");
    } else if (words.size() == 2 && words[0] == "remove") {
        config::remove_environment(words[1]);
        print("Removed " + words[1] + ".\n");
    } else {
        throw Error("usage: iapssh env [add|remove NAME]", "See 'iapssh env --help'", Fault::usage);
    }
    return 0;
}

}  // namespace iapssh::cli

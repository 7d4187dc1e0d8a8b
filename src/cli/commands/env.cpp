#include <algorithm>
#include <boost/json/value_from.hpp>

#include "base/json.hpp"
#include "cli/commands/reach.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/ansible/project.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/config/environments.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::cli {
namespace {

Reach reach_of_environment(const std::string& name, openssh::LongOptions flags) try {
    std::erase_if(flags, [](const auto& flag) { return !flag.name.starts_with("log-"); });
    flags.push_back({"env", name});
    Context context(flags);
    return reach_of(context);
} catch (const Error& error) {
    return {.problem = error.cause()};
}

void list_environments(const Arguments& arguments) {
    std::vector<Words> rows = {{"NAME", "FOLDER", "INVENTORY", "PROJECTS", "SETTINGS"}};
    boost::json::array list;
    for (const auto& [name, folder, inventory, config, settings] : config::read_environments()) {
        if (arguments.has("names")) {
            print(name + "\n");
            continue;
        }
        Words assignments;
        for (const auto& [key, value] : settings) assignments.push_back(key + "=" + value);
        const Reach reach = reach_of_environment(name, arguments.flags);
        if (!reach.problem.empty()) log::warn("in " + name + ", " + reach.problem);
        const std::string sources =
            join(reach.sources, ",") + (reach.is_default && !reach.sources.empty() ? " (default)" : "");
        Words& row = rows.emplace_back(
            Words{name, folder, first_set({sources, inventory}), join(reach.projects, ","), join(assignments, " ")});
        std::replace(row.begin(), row.end(), std::string(), std::string("-"));
        list.push_back(boost::json::object{{"name", name},
                                           {"folder", folder},
                                           {"inventory", inventory},
                                           {"config", config},
                                           {"settings", boost::json::value_from(settings)},
                                           {"sources", boost::json::value_from(reach.sources)},
                                           {"projects", boost::json::value_from(reach.projects)}});
    }
    if (arguments.has("names")) return;
    print(arguments.has("json") ? boost::json::serialize(list) + "\n"
          : list.empty()        ? "There is none. Run 'iapssh env add NAME' in an Ansible project, or with --project.\n"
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
        sources.push_back(ansible::shown(source, config));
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
        const Reach reach = reach_of_environment(words[1], arguments.flags);
        print(sformat("HOST.{} now reaches {}, from any folder.\n", words[1], reach.text()));
        if (reach.is_default && !reach.sources.empty()) {
            print(sformat("For another inventory: iapssh env remove {0}; iapssh env add {0} -i INVENTORY\n", words[1]));
        }
    } else if (words.size() == 2 && words[0] == "remove") {
        config::remove_environment(words[1]);
        print("Removed " + words[1] + ".\n");
    } else {
        throw Error("usage: iapssh env [add|remove NAME]", "See 'iapssh env --help'", Fault::usage);
    }
    return 0;
}

}  // namespace iapssh::cli

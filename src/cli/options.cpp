// The subcommands' options and all help, from one description of each.
#include <boost/program_options.hpp>
#include <sstream>

#include "cli/subcommands.hpp"
#include "iapssh/ansible/plugin.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned help_width = 110;

po::typed_value<Words>* repeatable(std::string_view argument = "") {
    return po::value<Words>()->value_name(std::string(argument));
}

po::options_description switches_of(const Subcommand& subcommand) {
    po::options_description options("Options", help_width);
    for (const auto& option : subcommand.switches) {
        option.argument == nullptr ? options.add_options()(option.name, option.help)
                                   : options.add_options()(option.name, repeatable(option.argument), option.help);
    }
    options.add_options()("help,h", "print this text");
    return options;
}

bool writes_settings(const Subcommand& subcommand) {
    return subcommand.name == "init" || subcommand.name == "env";
}

// A flag that is always refused gets its own words later.
bool takes(const Subcommand& subcommand, const std::string& name) {
    if (subcommand.name == "env" && name == "env") return false;
    if (writes_settings(subcommand)) return config::is_setting_flag(name) || name == "project";
    const gcloud::FlagRule* rule = gcloud::find_rule(name);
    return reach_of_flag(name) <= subcommand.reach || (rule != nullptr && rule->reach == gcloud::Reach::refused);
}

// Those that a subcommand takes; with null, all, and -i is left to mean a key.
po::options_description settings(const Subcommand* subcommand) {
    po::options_description options("Settings, also as IAPSSH_NAME in the environment or under [iapssh] in ansible.cfg",
                                    help_width);
    for (const auto& setting : config::setting_table()) {
        if (setting.argument.empty() || (subcommand != nullptr && !takes(*subcommand, setting.flag()))) continue;
        const std::string name = setting.flag() + (setting.name == "inventory" && subcommand != nullptr ? ",i" : "");
        options.add_options()(name.c_str(), repeatable(setting.argument), std::string(setting.help).c_str());
    }
    return options;
}

po::options_description gcloud_flags() {
    po::options_description options;
    for (const auto& rule : gcloud::flag_rules()) {
        const std::string name(rule.name);
        rule.takes_value ? options.add_options()(name.c_str(), repeatable()) : options.add_options()(name.c_str(), "");
    }
    return options;
}

std::string text_of(const po::options_description& options) {
    std::ostringstream text;
    text << options;
    return text.str();
}

// The ones that people type.
std::string about_gcloud(const Subcommand* subcommand) {
    if (subcommand != nullptr && writes_settings(*subcommand)) {
        return "--project sets the project of the hosts that have none.\n";
    }
    if (subcommand != nullptr && !takes(*subcommand, "project")) return "";
    const std::vector<Words> lines = {{"zone", "project", "dest-group", "region", "network"},
                                      {"account", "configuration", "impersonate-service-account"},
                                      {"ssh-key-file", "ssh-key-expire-after"}};
    std::string text = "gcloud's flags keep their meaning, among them:\n";
    for (const Words& names : lines) {
        if (subcommand == nullptr || takes(*subcommand, names.front())) text += "  --" + join(names, " --") + "\n";
    }
    return text;
}

constexpr const char* about_patterns =
    "A PATTERN is a host, a shell pattern, one of Ansible's groups, LABEL=VALUE or an instance id.\n"
    "As in Ansible, 'a:&b' narrows and 'a:!b' excludes.\n";

std::string common_help() {
    po::options_description others("Other options", help_width);
    others.add_options()("dry-run", "print the commands and connect to no VM");
    others.add_options()("command", repeatable("COMMAND"), "gcloud's spelling of COMMAND");
    others.add_options()("recurse", "gcloud's spelling of -r");
    others.add_options()("compress", "gcloud's spelling of -C");
    others.add_options()("help", "print this text");
    others.add_options()("version", "print the version");
    return sformat("{}\n{}\n{}", text_of(settings(nullptr)), text_of(others), about_gcloud(nullptr)) +
           "Write those that iapssh does not know with '='. The setting 'project', for the hosts that have none, has "
           "no flag.\n";
}

constexpr const char* about_hosts =
    "HOST is an inventory host, a VM's name, address or id, NAME.ZONE.PROJECT, or any of these as HOST.ENVIRONMENT.\n";

std::string general_help() {
    std::string text =
        "ssh, scp and sftp for Compute Engine VMs, through Identity-Aware Proxy.\n\n"
        "Usage: iapssh [ssh options] [USER@]HOST [COMMAND]\n"
        "       iapscp [scp options] SOURCE... TARGET\n"
        "       iapsftp [sftp options] [USER@]HOST\n"
        "       iapssh ssh|scp|sftp ...     the same; reaches a VM that is named like a subcommand\n\n";
    text += about_hosts +
            std::string("For iapssh it may also be a PATTERN. If several VMs fit, a terminal is asked which.\n") +
            std::string("\nSubcommands, each described by 'iapssh help SUBCOMMAND':\n");
    for (const auto& subcommand : subcommands()) {
        text += sformat("  {:<27} {}\n", sformat("{} {}", subcommand.name, subcommand.operands), subcommand.summary);
    }
    return text + sformat("\n{}\n{}", about_patterns, common_help()) +
           "\nExamples:\n  iapssh web-1 uptime\n  iapscp app.conf web-1:/tmp/\n  iapsftp web-1\n";
}

}  // namespace

FlagReach reach_of_flag(const std::string& name) {
    // gcloud is never heard or prompted in a subcommand, so the last two hold already.
    if (has_word({"log-level", "log-file", "quiet", "no-user-output-enabled"}, name)) return FlagReach::log;
    if (has_word({"env", "inventory", "direct", "guess", "tunnel", "wait", "gcloud-executable"}, name)) {
        return FlagReach::lookup;
    }
    if (has_word({"reuse", "persist"}, name)) return FlagReach::sharing;
    const gcloud::FlagRule* rule = gcloud::find_rule(name);
    if (rule == nullptr) return name == "ahead" ? FlagReach::call : FlagReach::login;
    switch (rule->reach) {
        case gcloud::Reach::place:
        case gcloud::Reach::all:
            return FlagReach::lookup;
        case gcloud::Reach::tunnel:
        case gcloud::Reach::implied:
        case gcloud::Reach::own:
            return FlagReach::tunnel;
        case gcloud::Reach::login:
        case gcloud::Reach::ssh:
            return FlagReach::login;
        default:
            return FlagReach::call;
    }
}

std::size_t skip_flags(const Words& words) {
    std::size_t at = 0;
    for (; at < words.size() && words[at] != "--" && (words[at].starts_with("--") || words[at] == "-i"); ++at) {
        const std::string name = words[at].substr(2);
        if (ansible::is_plugin_flag(name.substr(0, name.find('=')))) break;
        if (words[at] == "-i" || config::is_setting_flag(name) || gcloud::flag_takes_value(name)) ++at;
    }
    return std::min(at, words.size());
}

std::string help_of(openssh::Tool tool) {
    if (tool == openssh::Tool::ssh) return general_help();
    const bool copies = tool == openssh::Tool::scp;
    return sformat(
        "{0} for Compute Engine VMs, through Identity-Aware Proxy.\n\nUsage: iap{0} [{0} options] {1}\n\n{2}\n"
        "It takes {0}'s own options, and the settings and flags of 'iapssh --help', such as:\n"
        "  --env --inventory --project --zone --tunnel --dry-run --recurse --compress\n\nExample:\n  iap{0} {3}\n",
        openssh::name_of(tool),
        copies ? "SOURCE... TARGET\n\nA remote path is [USER@]HOST:PATH." : "[USER@]HOST[:PATH]", about_hosts,
        copies ? "-r site/ web-1:/srv/" : "web-1");
}

void refuse_idle_flag(std::string_view subcommand, const std::string& flag) {
    throw Error(sformat("--{} has no effect on {}", flag, subcommand), "Leave it out", Fault::usage);
}

std::string help_of(const Subcommand& subcommand) {
    return sformat("{}.\n\n{}\n{}\n{}\n{}\n{}\nExample:\n  {}\n", subcommand.summary,
                   trim(sformat("Usage: iapssh {} [OPTIONS] {}", subcommand.name, subcommand.operands)),
                   contains(subcommand.operands, "PATTERN") ? about_patterns : "", text_of(switches_of(subcommand)),
                   text_of(settings(&subcommand)), about_gcloud(&subcommand), subcommand.example);
}

Arguments parse_arguments(const Subcommand& subcommand, const Words& all_words) {
    Arguments arguments;
    Words words = all_words;
    if (const auto end = std::find(words.begin(), words.end(), "--");
        contains(subcommand.operands, " -- ") && end != words.end()) {
        arguments.command.assign(end + 1, words.end());
        words.erase(end, words.end());
    }
    for (auto& word : words) {
        const std::string name = word.substr(0, word.find('='));
        if (name.starts_with("--")) word.replace(2, name.size() - 2, config::usual_spelling(name.substr(2)));
    }
    const std::string see_help = sformat("See 'iapssh {} --help'", subcommand.name);
    const po::options_description switches = switches_of(subcommand);
    po::options_description options;
    options.add(switches)
        .add(settings(find_subcommand("init")))  // which takes them all
        .add(gcloud_flags());
    std::vector<po::option> parsed;
    try {
        parsed = po::command_line_parser(words)
                     .options(options)
                     .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing)
                     .allow_unregistered()
                     .run()
                     .options;
    } catch (const po::error& error) {
        throw Error(error.what(), see_help, Fault::usage);
    }

    Words inventories;
    for (const auto& option : parsed) {
        if (option.string_key.empty()) {
            append(arguments.operands, option.value);
        } else if (option.unregistered && (option.value.empty() || option.string_key.starts_with('-'))) {
            throw Error(sformat("{} has no option {}", subcommand.name, option.original_tokens.at(0)), see_help,
                        Fault::usage);
        } else if (switches.find_nothrow(option.string_key, false) != nullptr) {
            append(arguments.switches[option.string_key], option.value);
        } else if (option.string_key == "inventory" && takes(subcommand, "inventory")) {
            // As from an unset variable. It must not come to mean another inventory, or the whole project.
            if (split_list(option.value.at(0), ",").empty()) {
                throw Error("-i is empty", "Name an inventory", Fault::usage);
            }
            append(inventories, option.value);
        } else if (option.string_key == "verbosity") {
            arguments.flags.push_back({"log-level", replace_all(option.value.at(0), "none", "off")});
        } else if (!takes(subcommand, option.string_key)) {
            refuse_idle_flag(subcommand.name, option.string_key);
        } else {
            arguments.flags.push_back({option.string_key});
            if (!option.value.empty()) arguments.flags.back().value = option.value.front();
        }
    }
    if (!inventories.empty()) arguments.flags.push_back({"inventory", join(inventories, ",")});
    for (const auto& flag : arguments.flags) {
        const bool is_idle = subcommand.name == "env" && first_set(arguments.operands) != "add";
        if (is_idle && reach_of_flag(flag.name) != FlagReach::log) refuse_idle_flag("env without add", flag.name);
    }
    const std::string_view usage = subcommand.operands.substr(0, subcommand.operands.find(" -- "));
    const std::size_t shown = split_list(usage, " ").size();
    if (arguments.operands.size() < shown ? !usage.starts_with('[') && !arguments.has("calls")
                                          : arguments.operands.size() > shown && !contains(usage, "...")) {
        throw Error(trim(sformat("usage: iapssh {} {}", subcommand.name, subcommand.operands)), see_help, Fault::usage);
    }
    return arguments;
}

}  // namespace iapssh::cli

#pragma once

#include "cli/context.hpp"

namespace iapssh::cli {

struct Arguments {
    Words operands{};
    std::map<std::string, Words> switches{};  // with a value for each time that one is given, if it takes any
    openssh::LongOptions flags{};             // settings and gcloud's flags
    Words command{};                          // after "--", for a subcommand that takes one

    [[nodiscard]] bool has(const std::string& name) const { return switches.contains(name); }
    [[nodiscard]] std::string value(const std::string& name) const { return has(name) ? switches.at(name).back() : ""; }
};

// How far a subcommand must go for a flag to matter. Each step includes those before it.
enum class FlagReach { log, lookup, tunnel, login, sharing, call };

FlagReach reach_of_flag(const std::string& name);

struct Subcommand {
    struct Switch {
        const char* name;  // any letter follows a comma
        const char* help;
        const char* argument = nullptr;
    };

    std::string_view name;
    std::string_view operands;  // as the usage shows them, which also tells how many it takes
    std::string_view summary;
    std::string_view example;
    std::vector<Switch> switches;
    int (*run)(const Arguments& arguments);
    FlagReach reach;
};

const std::vector<Subcommand>& subcommands();
const Subcommand* find_subcommand(const std::string& name);
// "Did you mean ...?" if the word may be a mistyped one; otherwise empty.
std::string subcommand_like(const std::string& word);

// The index of the first word that is neither a long option, nor -i, nor the value of one.
std::size_t skip_flags(const Words& words);
// Throws on a flag that the subcommand would do nothing with.
Arguments parse_arguments(const Subcommand& subcommand, const Words& all_words);

std::string help_of(const Subcommand& subcommand);
std::string help_of(openssh::Tool tool);
[[noreturn]] void refuse_idle_flag(std::string_view subcommand, const std::string& flag);

// For a subcommand whose first operand is its one [USER@]HOST.
config::Config config_for_one(const Arguments& arguments);
// Throws for a direct host.
resolve::Target require_tunnel(resolve::Target target);

int run_proxy(const Arguments& arguments);
int run_forward(const Arguments& arguments);
int run_ls(const Arguments& arguments);
int run_status(const Arguments& arguments);
int run_open(const Arguments& arguments);
int run_close(const Arguments& arguments);
int run_doctor(const Arguments& arguments);
int run_ssh_config(const Arguments& arguments);
int run_keys(const Arguments& arguments);
int run_run(const Arguments& arguments);
int run_env(const Arguments& arguments);
int run_version(const Arguments& arguments);
int run_init(const Arguments& arguments);

}  // namespace iapssh::cli

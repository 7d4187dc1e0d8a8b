#include "iapssh/gcloud/flags.hpp"

#include <algorithm>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/gce/vm.hpp"

namespace iapssh::gcloud {
namespace {

FlagRule rule_of(const Flag& flag) {
    const FlagRule* rule = find_rule(flag.name);
    return rule != nullptr ? *rule : FlagRule{flag.name, true, Reach::login, false};
}

void check(const Flag& flag) {
    const auto refuse = [&](const std::string& why, const std::string& remedy) {
        throw Error((flag.name == "command" ? "--command" : flag.word()) + " " + why, remedy, Fault::usage);
    };
    if (flag.name == "command") refuse("has no place here", "It goes with one host: iapssh HOST --command=COMMAND");
    if (flag.name == "recurse" || flag.name == "compress") {
        refuse("has no place here",
               "It goes with a copy, and takes no value: iapscp --" + flag.name + " SOURCE TARGET");
    }
    if (!made_of(flag.name, "-_") || (find_rule(flag.name) == nullptr && !flag.value)) {
        refuse("is not an option of iapssh, OpenSSH or gcloud that iapssh knows",
               "See 'iapssh --help'; other gcloud flags can be written as --name=value");
    }
    if (rule_of(flag).reach == Reach::refused) {
        refuse("would bypass IAP or change what is run where", "Remove it; hosts outside IAP belong in 'direct'");
    }
    const std::string value = flag.value.value_or("");
    if (flag.name == "zone" && !gce::is_zone(value)) refuse("is not a zone", "Write it like europe-west1-b");
    if (flag.name == "project" && !gce::is_project(value)) refuse("is not a project id", "Write it like shop-prod");
    if (flag.is_template()) {
        refuse("is a template that Ansible has not rendered, and that iapssh cannot",
               "Move it to the variable ansible_ssh_common_args, or run 'iapssh init'");
    }
}

}  // namespace

const std::vector<FlagRule>& flag_rules() {
    static const std::vector<FlagRule> rules = {
        {"zone", true, Reach::place, true},
        {"project", true, Reach::place, true},
        {"dest-group", true, Reach::place, true},
        {"region", true, Reach::place, true},
        {"network", true, Reach::place, true},
        {"account", true, Reach::all, true, "core/account"},
        {"configuration", true, Reach::all, true},
        {"impersonate-service-account", true, Reach::all, true, "auth/impersonate_service_account"},
        {"access-token-file", true, Reach::all, true, "auth/access_token_file"},
        {"credential-file-override", true, Reach::all, true, "auth/credential_file_override"},
        {"billing-project", true, Reach::all, true, "billing/quota_project"},
        {"trace-token", true, Reach::all, false},
        {"iap-tunnel-url-override", true, Reach::tunnel, true},
        {"iap-tunnel-insecure-disable-websocket-cert-check", false, Reach::tunnel, false},
        {"ssh-key-file", true, Reach::login, true},
        {"ssh-key-expire-after", true, Reach::login, true},
        {"ssh-key-expiration", true, Reach::login, true},
        {"strict-host-key-checking", true, Reach::login, true},
        {"ssh-flag", true, Reach::ssh, true},
        {"scp-flag", true, Reach::scp, true},
        {"quiet", false, Reach::display, true},
        {"verbosity", true, Reach::display, true},
        {"user-output-enabled", false, Reach::display, true},
        {"no-user-output-enabled", false, Reach::display, true},
        {"log-http", false, Reach::display, true},
        {"gcloud-executable", true, Reach::own, true},
        {"known-hosts-file", true, Reach::own, true},
        {"tunnel-through-iap", false, Reach::implied, true},
        {"no-tunnel-through-iap", false, Reach::refused, false},
        {"internal-ip", false, Reach::refused, false},
        {"plain", false, Reach::refused, false},
        {"command", true, Reach::refused, false},
        {"container", true, Reach::refused, false},
        {"recurse", false, Reach::refused, false},
        {"compress", false, Reach::refused, false},
        {"flags-file", true, Reach::refused, false},
    };
    return rules;
}

const FlagRule* find_rule(std::string_view name) {
    const auto& rules = flag_rules();
    const auto found =
        std::find_if(rules.begin(), rules.end(), [&](const FlagRule& rule) { return rule.name == name; });
    return found == rules.end() ? nullptr : &*found;
}

bool flag_takes_value(const std::string& name) {
    const FlagRule* rule = find_rule(name);
    return rule != nullptr && rule->takes_value;
}

std::string variable_of(std::string_view property) {
    return "CLOUDSDK_" + upper(replace_all(property, "/", "_"));
}

Flags::Flags(const std::vector<Flag>& flags) {
    for (const auto& flag : flags) add(flag);
}

void Flags::add(const Flag& flag) {
    check(flag);
    const Reach reach = rule_of(flag).reach;
    const std::string earlier = value(flag.name);
    if (reach == Reach::place && !earlier.empty() && earlier != flag.value) {
        throw Error(sformat("--{} is given as both {} and {}", flag.name, earlier, flag.value.value_or("")),
                    "Remove one of them", Fault::usage);
    }
    // Ansible repeats ansible_ssh_args for scp and sftp. As in gcloud, the last value counts.
    const bool adds_up = reach == Reach::ssh || reach == Reach::scp;
    if (!adds_up) std::erase_if(flags_, [&](const Flag& other) { return other.name == flag.name; });
    flags_.push_back(flag);
}

std::string Flags::value(std::string_view name) const {
    const auto found = std::find_if(flags_.begin(), flags_.end(), [&](const Flag& flag) { return flag.name == name; });
    return found == flags_.end() ? "" : found->value.value_or("");
}

Words Flags::words(std::initializer_list<Reach> reaches) const {
    Words words;
    for (const auto& flag : flags_) {
        if (std::find(reaches.begin(), reaches.end(), rule_of(flag).reach) != reaches.end()) {
            words.push_back(flag.word());
        }
    }
    return words;
}

std::string Flags::beyond_native(std::initializer_list<Reach> reaches) const {
    const auto found = std::find_if(flags_.begin(), flags_.end(), [&](const Flag& flag) {
        return !rule_of(flag).native && has_word(words(reaches), flag.word());
    });
    return found == flags_.end() ? "" : "--" + found->name;
}

}  // namespace iapssh::gcloud

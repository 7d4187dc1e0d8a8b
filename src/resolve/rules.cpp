#include "iapssh/resolve/rules.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/resolve/patterns.hpp"

namespace iapssh::resolve {

bool Rules::is_direct(const Host& host) const {
    return matches(direct, host.name) || host.is_direct() ||
           (host.direct.problem.empty() && is_for_plain_ssh(as_dialled({host.arguments}, host)));
}

Rules rules_in(const ansible::Config& config) {
    // As in google.cloud.iap, the environment beats its section of ansible.cfg.
    const auto in_section = [&](const char* key, const char* variable) {
        return config.ini.get("gcloud", key) ? config.get(variable, "gcloud", key).value_or("") : "";
    };
    const auto place = [&](const char* key, const char* variable, bool (*is_valid)(std::string_view)) {
        const std::string value = in_section(key, variable);
        if (config.ini.get("gcloud", key) && !is_valid(value)) {
            throw Error(sformat("{} under [gcloud] in {} cannot be '{}'", key, config.path, value), "Correct it",
                        Fault::usage);
        }
        return value.empty() ? Stated{} : Stated{value, std::string("[gcloud] ") + key, "", config.path};
    };
    Rules rules{.everyone = {.gcloud_project = place("project", "CLOUDSDK_CORE_PROJECT", gce::is_project),
                             .gcloud_zone = place("zone", "CLOUDSDK_COMPUTE_ZONE", gce::is_zone)}};

    const auto ansibles = [&](const std::string& key) {
        return config.get("ANSIBLE_" + upper(key), "defaults", key).value_or("");
    };
    rules.login = {.user = ansibles("remote_user"),
                   .port = ansibles("remote_port"),
                   .key = ansibles("private_key_file"),
                   .extra_key = in_section("private_key_file", "")};
    const auto flag = [&](const char* name, const std::string& value) {
        if (!value.empty()) rules.login.identity.push_back({name, value});
    };
    flag("gcloud-executable", in_section("executable", ""));
    flag("configuration", in_section("configuration", "CLOUDSDK_ACTIVE_CONFIG_NAME"));
    flag("account", in_section("account", "CLOUDSDK_CORE_ACCOUNT"));
    flag("access-token-file", in_section("access_token_file", "CLOUDSDK_AUTH_ACCESS_TOKEN_FILE"));
    flag("known-hosts-file", first_set({in_section("known_hosts_file", ""),
                                        config.get("", "ssh_connection", "known_hosts_file").value_or("")}));
    return rules;
}

}  // namespace iapssh::resolve

#include "ansible/dependencies.hpp"

#include <algorithm>

#include "iapssh/os/files.hpp"

namespace iapssh::ansible {
namespace {

bool is_executable(const std::string& path) {
    const auto info = os::file_info(path);
    return info && info->regular && (info->permissions & 0111U) != 0;
}

// Whether the user's own plugins, or a program for vault passwords, take part in reading any inventory.
bool has_extensions(const Config& config) {
    const Words enabled =
        split_list(config.get("ANSIBLE_INVENTORY_ENABLED", "inventory", "enable_plugins").value_or(""), ",");
    const auto known = [](const std::string& name) {
        return has_word({"host_list", "script", "auto", "yaml", "ini", "toml", "constructed", "gcp_compute"},
                        after_last(name, '.'));
    };
    return !std::all_of(enabled.begin(), enabled.end(), known) ||
           config.get("ANSIBLE_VARS_ENABLED", "defaults", "vars_plugins_enabled") ||
           config.get("ANSIBLE_VARS_PLUGINS", "defaults", "vars_plugins") ||
           is_executable(
               first_set(config.get_paths("ANSIBLE_VAULT_PASSWORD_FILE", "defaults", "vault_password_file", "\n")
                             .value_or(Words{})));
}

bool is_ansibles(const std::string& variable) {
    return variable.starts_with("ANSIBLE_") || variable == "HOME";
}

// What shells, terminals, login sessions and the programs that call ssh set for themselves.
bool is_noise(const std::string& variable) {
    for (const char* prefix : {"IAPSSH_", "COMP_", "TERM_", "TMUX", "XDG_SESSION_", "ITERM_", "KITTY_", "KONSOLE_",
                               "GNOME_TERMINAL_", "ALACRITTY_", "WEZTERM_", "VSCODE_", "WT_", "RSYNC_", "GIT_SSH"}) {
        if (variable.starts_with(prefix)) return true;
    }
    static const Words names = split_list(
        "_ PWD OLDPWD SHLVL COLUMNS LINES TERM COLORTERM NO_COLOR WINDOWID WINDOW STY GPG_TTY XDG_VTNR SSH_TTY "
        "SSH_CLIENT SSH_CONNECTION SSH_AUTH_SOCK SSH_AGENT_PID SECURITYSESSIONID GIT_PROTOCOL GIT_EXEC_PATH GIT_PREFIX",
        " ");
    return has_word(names, variable);
}

// What gcp_compute, Google's libraries, requests and Python read.
bool is_googles(const std::string& variable) {
    for (const char* prefix :
         {"GCP_", "GCE_", "GOOGLE_", "GCLOUD_", "CLOUDSDK_", "PYTHON", "SSL_", "OPENSSL_", "AWS_"}) {
        if (variable.starts_with(prefix)) return true;
    }
    return upper(variable).ends_with("_PROXY") || variable.ends_with("_CA_BUNDLE") ||
           has_word({"PATH", "NO_GCE_CHECK", "NETRC"}, variable);
}

// The plugin that a YAML source names; empty if that cannot be told.
std::string plugin_of(std::string_view text) {
    Words named;
    for (const auto& line : split(text, '\n')) {
        if (line.starts_with("plugin:")) named.push_back(first_set(split_list(line.substr(7), " \t\r'\"")));
    }
    return named.size() == 1 ? named.front() : "";
}

}  // namespace

Dependencies::Dependencies(const Config& config) : has_all_(has_extensions(config)) {}

// Ansible renders nothing in a static file when it lists it.
void Dependencies::add_source(const std::string& path) {
    if (has_all_ || !os::file_info(path).value_or(os::FileInfo{}).regular) return;
    const os::MappedFile file(path);
    const std::string_view text = file.bytes();
    has_all_ = is_executable(path) || text.starts_with("$ANSIBLE_VAULT");
    if (has_all_ || !contains(text, "plugin")) return;
    const bool is_known = has_word(
        {"gcp_compute", "google.cloud.gcp_compute", "constructed", "ansible.builtin.constructed"}, plugin_of(text));
    const std::string dense = join(split_list(text, whitespace), "");
    const Words calls = {"lookup(", "query(", "q(", "expandvars"};
    has_all_ = !is_known ||
               std::any_of(calls.begin(), calls.end(), [&](auto& call) { return contains(dense, call); }) ||
               contains(dense, "use_vars_plugins");
    has_googles_ = true;
    append_new(named_, os::variables_in(text));
}

bool Dependencies::has(const std::string& variable) const {
    if (has_all_) return !is_noise(variable);
    return is_ansibles(variable) || (has_googles_ && is_googles(variable)) || has_word(named_, variable);
}

}  // namespace iapssh::ansible

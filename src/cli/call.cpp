#include "cli/call.hpp"

#include <algorithm>

#include "cli/services.hpp"

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/cli/settings.hpp"
#include "iapssh/gcloud/flags.hpp"
#include "iapssh/openssh/intent.hpp"

namespace iapssh::cli {
namespace {

using openssh::Call;
using openssh::Tool;

Error wrong_name(const std::string& tool) {
    return {sformat("this is a call for {0}, so iapssh is set as {0}_executable", tool),
            sformat("Set {0}_executable = iap{0}: Ansible needs three different names", tool), Fault::usage};
}

bool is_bracketed_path(const std::string& word) {
    return word.starts_with('[') && contains(word, "]:");
}

// Ansible ends an scp vector with "PATH [HOST]:PATH" or the reverse, and an sftp vector with "[HOST]".
void refuse_transfers(const Words& words, const std::optional<Call>& call) {
    if (words.empty()) return;
    const bool named_host = call && !call->operands.empty() && !call->operands.front().starts_with('/') &&
                            !is_bracketed_path(call->operands.front());
    const bool copy =
        is_bracketed_path(words.back()) || (words.size() > 1 && is_bracketed_path(words[words.size() - 2]));
    if (copy && !named_host) throw wrong_name("scp");
    if (!words.back().starts_with('[') || !words.back().ends_with(']') || (call && call->operands.size() != 1)) return;
    const bool batch = call && std::count(call->options.begin(), call->options.end(), openssh::Option{'b', "-"}) > 0;
    if (batch || (call && openssh::find_option(call->long_options, "run") != nullptr) || ansible::find_calling_run()) {
        throw wrong_name("sftp");
    }
}

}  // namespace

Call parse_call(Tool tool, const Words& words) {
    const auto takes_value = [](const std::string& name) {
        return is_setting_flag(name) || is_plugin_flag(name) || gcloud::flag_takes_value(name);
    };
    if (tool != Tool::ssh) return openssh::parse(tool, words, takes_value);
    std::optional<Call> call;
    try {
        call = openssh::parse(tool, words, takes_value);
    } catch (const Error&) {
        refuse_transfers(words, std::nullopt);
        throw;
    }
    refuse_transfers(words, call);
    return std::move(*call);
}

bool is_for_openssh(const Call& call) {
    if (call.tool == Tool::ssh && openssh::has_letter(call, "GQV")) return true;
    if (call.tool == Tool::sftp && openssh::has_letter(call, "D") && call.operands.empty()) return true;
    const auto remotes = openssh::remotes_of(call);
    if (remotes.empty()) return call.tool == Tool::scp && !call.operands.empty();
    // gcloud dials the host key's alias, and brings its own ProxyCommand.
    const std::string& host = remotes.front().host;
    return host.starts_with("compute.") && openssh::first_value(call, "hostkeyalias") == host &&
           openssh::first_value(call, "proxycommand");
}

bool needs_several_connections(const Call& call) {
    const auto remotes = openssh::remotes_of(call);
    const auto elsewhere = [&](const openssh::Remote& other) {
        return other.host != remotes[0].host || other.user != remotes[0].user || other.port != remotes[0].port;
    };
    return remotes.size() > 1 && (openssh::parse_operand(call.tool, call.operands.back()) ||
                                  std::any_of(remotes.begin(), remotes.end(), elsewhere));
}

void require_host(const std::string& host) {
    if (made_of(host, "._-:/") && !host.starts_with('-') && host.size() <= 1024) return;
    throw Error("'" + host + "' is not a host", "Give a VM's name or address, an inventory host or NAME.ZONE.PROJECT",
                Fault::usage);
}

Call complete_call(Call call, const resolve::Host& host, const ansible::Inventory& inventory,
                   const gcloud::Flags& flags) {
    using openssh::keyword;
    if (const auto checking = flags.value("strict-host-key-checking"); !checking.empty()) {
        call.options.insert(call.options.begin(), keyword("StrictHostKeyChecking", shell_quote(checking)));
    }
    const ansible::Config& config = inventory.config;
    const auto add_key = [&](const std::string& file) {
        if (file.empty()) return;
        call.options.push_back(
            keyword("IdentityFile", ssh_config_path(os::expand_path(file, config.folder, config.environment))));
    };
    const auto setting = [&](const std::string& own, const char* variable, const char* key) {
        return first_set({own, config.get(variable, "defaults", key).value_or("")});
    };
    if (!inventory.run) {
        const std::string user = setting(host.user, "ANSIBLE_REMOTE_USER", "remote_user");
        const std::string port = setting(host.port, "ANSIBLE_REMOTE_PORT", "remote_port");
        if (!user.empty() && openssh::user_of(call).empty()) call.options.push_back(keyword("User", shell_quote(user)));
        if (!port.empty() && !openssh::port_of(call)) call.options.push_back(keyword("Port", shell_quote(port)));
        if (!openssh::first_value(call, "identityfile")) {
            add_key(setting(host.key_file, "ANSIBLE_PRIVATE_KEY_FILE", "private_key_file"));
        }
    }
    add_key(first_set({host.gcloud_key_file, config.get("", "gcloud", "private_key_file").value_or("")}));
    return call;
}

}  // namespace iapssh::cli

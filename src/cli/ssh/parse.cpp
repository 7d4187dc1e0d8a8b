#include "cli/ssh/parse.hpp"

#include <algorithm>
#include <utility>

#include "iapssh/ansible/plugin.hpp"
#include "iapssh/config/config.hpp"

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/config/settings.hpp"
#include "iapssh/gcloud/flags.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/os/files.hpp"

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

bool long_option_takes_value(const std::string& name) {
    return config::is_setting_flag(name) || ansible::is_plugin_flag(name) || gcloud::flag_takes_value(name);
}

// gcloud hands ssh what follows "--".
void take_command(Call& call, const std::string& command) {
    if (call.operands.empty()) return;
    const Call rest = openssh::parse(Tool::ssh, call.operands, long_option_takes_value);
    if (rest.operands.size() > 1 || !rest.long_options.empty() || trim(command).empty()) {
        throw Error("--command is empty, or the call has a second command", "Give one command", Fault::usage);
    }
    call.options = openssh::operator+(call.options, rest.options);
    call.operands = {call.operands.front(), command};
}

// Those flags of gcloud that OpenSSH has its own spelling for.
Call in_opensshs_words(Call call) {
    for (auto& flag : std::exchange(call.long_options, {})) {
        if (flag.name == "command" && call.tool == Tool::ssh) {
            take_command(call, flag.value.value_or(""));
        } else if (flag.word() == "--recurse" && call.tool != Tool::ssh) {
            call.options.push_back({'r'});
        } else if (flag.word() == "--compress") {
            call.options.push_back({'C'});
        } else {
            call.long_options.push_back(std::move(flag));
        }
    }
    return call;
}

}  // namespace

Call parse_call(Tool tool, const Words& words) {
    if (tool != Tool::ssh) return in_opensshs_words(openssh::parse(tool, words, long_option_takes_value));
    std::optional<Call> call;
    try {
        call = openssh::parse(tool, words, long_option_takes_value);
    } catch (const Error&) {
        refuse_transfers(words, std::nullopt);
        throw;
    }
    ansible::is_from_plugin(call->long_options);  // before its flags are mistaken for anything
    refuse_transfers(words, call);
    return in_opensshs_words(std::move(*call));
}

bool is_for_openssh(const Call& call) {
    if (call.tool == Tool::ssh && openssh::has_letter(call, "GQVZ")) return true;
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

void require_keys(const Call& call, bool goes_by_inventory) {
    for (const auto& option : call.options) {
        if (option.letter != 'i') continue;
        const std::string path = os::expand_path(*option.value, os::current_folder(), os::environment());
        if (os::reads_once(path) || path == "/dev/null") continue;
        const std::string text = trim(os::read_start(path, 4096).value_or(""));
        const bool is_key = contains(text, "PRIVATE KEY") || contains(text, " AAAA");
        // ssh only warns of a key that is missing, and scripts rely on that.
        const bool is_harmless = !os::exists(path) && (!goes_by_inventory || contains(path, "/.ssh/"));
        if (is_key || is_harmless || (os::exists(path) && !os::is_readable(path))) continue;
        throw Error("-i takes a key file here, as in ssh, and " + *option.value + " is none",
                    "For an inventory, write --inventory=" + shell_quote(*option.value), Fault::usage);
    }
}

}  // namespace iapssh::cli

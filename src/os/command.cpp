#include "iapssh/os/command.hpp"

#include <unistd.h>

#include <cstdlib>

#include "iapssh/base/error.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/base/quoting.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::os {
namespace {

constexpr const char* exec_marker = "IAPSSH_INTERNAL_EXEC";

bool leads_back_here(const std::string& name, const std::string& path, const FileInfo& info) {
    if (name != "ssh" && name != "scp" && name != "sftp") return false;
    if (own_executable_identity() == info.identity) return true;
    const std::string start = read_start(path, 4096).value_or("");
    return start.starts_with("#!") && (contains(start, "iapssh") || contains(start, "iap" + name));
}

}  // namespace

std::string describe(const Command& command) {
    std::string text;
    for (const auto& [name, value] : command.variables) text += name + "=" + shell_quote(value) + " ";
    return text + shell_join(command.argv);
}

void log_command(const Command& command) {
    if (!log::shows_debug()) return;
    Words shown = command.argv;
    for (auto& word : shown) word = has_word(command.secrets, word) ? "(hidden)" : shell_quote(word);
    log::debug("running " + join(shown, " "));
}

std::optional<std::string> find_program(const std::string& name, const std::string& search_path) {
    for (const auto& folder : split_list(search_path.empty() ? "/usr/local/bin:/usr/bin:/bin" : search_path, ":")) {
        const std::string path = folder + "/" + name;
        const auto info = file_info(path);
        if (info && info->regular && ::access(path.c_str(), X_OK) == 0 && !leads_back_here(name, path, *info)) {
            return path.starts_with('/') ? path : absolute_path(path, current_folder());
        }
    }
    return std::nullopt;
}

void exec(const Command& command) {
    log_command(command);
    for (const auto& [name, value] : command.variables) ::setenv(name.c_str(), value.c_str(), 1);
    // What it has found as ssh must not be iapssh.
    ::setenv(exec_marker, (std::to_string(own_id()) + " " + command.argv.front()).c_str(), 1);
    Words words = command.argv;
    std::vector<char*> pointers;
    for (auto& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    ::execv(pointers.front(), pointers.data());
    throw errno_error("run " + command.argv.front());
}

void refuse_exec_loop() {
    const std::string marker = env(exec_marker);
    const std::string own = std::to_string(own_id()) + " ";
    if (marker.starts_with(own)) {
        throw Error(marker.substr(own.size()) + " is another iapssh", "Put the real OpenSSH before it on PATH");
    }
}

}  // namespace iapssh::os

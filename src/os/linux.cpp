#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::os {
namespace {

std::string proc_path(int id, const char* name) {
    return "/proc/" + (id == ::getpid() ? "self" : std::to_string(id)) + "/" + name;
}

Words read_nul_separated(const std::string& path) {
    Words words = split(read_file(path).value_or(""), '\0');
    if (words.back().empty()) words.pop_back();
    return words;
}

std::string read_link(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::read_symlink(path, ignored);
}

// The number after `name` in a file of such lines; with no name, the file's only number.
std::optional<std::int64_t> number_in(const std::string& path, const std::string& name = "") {
    const std::string text = "\n" + read_file(path).value_or("");
    return parse_count(first_set(split_list(between(text, "\n" + name, "\n"), " ")));
}

}  // namespace

Memory memory() {
    Memory found{number_in("/proc/meminfo", "MemTotal:").value_or(0) * 1024,
                 number_in("/proc/meminfo", "MemAvailable:").value_or(0) * 1024};
    const auto limit_to = [&](const std::string& folder, const char* limit_file, const char* used_file,
                              const char* cache) {
        const auto limit = number_in(folder + limit_file);
        if (!limit || *limit >= found.total) return;
        const auto used =
            number_in(folder + used_file).value_or(0) - number_in(folder + "memory.stat", cache).value_or(0);
        found = {*limit, std::min(found.available, *limit - used)};
    };
    const std::string own_group = between("\n" + read_file("/proc/self/cgroup").value_or(""), "\n0::", "\n");
    for (const auto& group : {own_group, std::string()}) {
        limit_to("/sys/fs/cgroup" + group + "/", "memory.max", "memory.current", "inactive_file ");
    }
    limit_to("/sys/fs/cgroup/memory/", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ");
    return found;
}

std::optional<Process> inspect_process(int id) {
    // The fields follow the command's name, which may itself hold spaces and parentheses.
    const Words fields = split(trim(after_last(read_file(proc_path(id, "stat")).value_or(""), ')')), ' ');
    if (fields.size() < 20 || fields[0] == "Z") return std::nullopt;
    return Process{.id = id,
                   .parent = static_cast<int>(parse_count(fields[1]).value_or(0)),
                   .started = fields[19],
                   .argv = read_nul_separated(proc_path(id, "cmdline"))};
}

std::string folder_of(int id) {
    return read_link(proc_path(id, "cwd"));
}

Environment environment_of(int id) {
    return parse_environment(read_nul_separated(proc_path(id, "environ")));
}

std::string stderr_of(int id) {
    return proc_path(id, "fd/2");
}

std::string own_executable() {
    constexpr std::string_view upgraded = " (deleted)";
    std::string path = read_link("/proc/self/exe");
    if (path.empty()) throw Error("cannot find iapssh's own executable", "Mount /proc");
    if (path.ends_with(upgraded)) path.resize(path.size() - upgraded.size());
    return path;
}

std::string own_executable_identity() {
    return file_info("/proc/self/exe").value_or(FileInfo{}).identity;
}

std::string product_name() {
    return read_file("/sys/class/dmi/id/product_name").value_or("");
}

void end_with_parent() {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
}

void close_others_on_exec() {
    constexpr long close_range = 436;  // on every architecture; old C libraries do not name it
    constexpr unsigned on_exec = 1U << 2;
    if (::syscall(close_range, 3U, ~0U, on_exec) == 0) return;
    for (int number = 3; number < 4096; ++number) ::fcntl(number, F_SETFD, FD_CLOEXEC);
}

std::pair<timespec, timespec> times_of(const struct stat& status) {
    return {status.st_mtim, status.st_ctim};
}

}  // namespace iapssh::os

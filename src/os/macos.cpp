#include <fcntl.h>
#include <libproc.h>
#include <mach-o/dyld.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <array>

#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::os {
namespace {

template <typename Number>
Number system_number(const char* name) {
    Number number = 0;
    std::size_t size = sizeof number;
    return ::sysctlbyname(name, &number, &size, nullptr, 0) == 0 ? number : 0;
}

template <typename Info>
std::optional<Info> process_info(int id, int flavor) {
    Info info{};
    return ::proc_pidinfo(id, flavor, 0, &info, sizeof info) == sizeof info ? std::optional(info) : std::nullopt;
}

StartArguments arguments_of(int id) {
    std::array<int, 3> name = {CTL_KERN, KERN_PROCARGS2, id};
    auto size = static_cast<std::size_t>(system_number<int>("kern.argmax"));
    std::string bytes(size, '\0');
    if (::sysctl(name.data(), name.size(), bytes.data(), &size, nullptr, 0) != 0) return {};
    return parse_start_arguments(std::string_view(bytes).substr(0, size));
}

}  // namespace

Memory memory() {
    const auto total = system_number<std::int64_t>("hw.memsize");
    return {total, total / 100 * system_number<int>("kern.memorystatus_level")};  // the percentage that is free
}

std::optional<Process> inspect_process(int id) {
    constexpr unsigned zombie = 5;
    const auto info = process_info<proc_bsdinfo>(id, PROC_PIDTBSDINFO);
    if (!info || info->pbi_status == zombie) return std::nullopt;
    return Process{.id = id,
                   .parent = static_cast<int>(info->pbi_ppid),
                   .started = std::to_string(info->pbi_start_tvsec * 1'000'000 + info->pbi_start_tvusec),
                   .argv = arguments_of(id).argv};
}

std::string folder_of(int id) {
    const auto info = process_info<proc_vnodepathinfo>(id, PROC_PIDVNODEPATHINFO);
    return info ? info->pvi_cdir.vip_path : "";
}

Environment environment_of(int id) {
    return parse_environment(arguments_of(id).assignments);
}

// A terminal or a file has a path here. A pipe has none.
std::string stderr_of(int id) {
    vnode_fdinfowithpath info{};
    return ::proc_pidfdinfo(id, 2, PROC_PIDFDVNODEPATHINFO, &info, sizeof info) > 0 ? info.pvip.vip_path : "";
}

std::string own_executable() {
    std::array<char, PROC_PIDPATHINFO_MAXSIZE> path{};
    std::uint32_t size = path.size();
    if (::_NSGetExecutablePath(path.data(), &size) != 0) throw Error("cannot find iapssh's own executable", "");
    return real_path(path.data());
}

std::string own_executable_identity() {
    return file_info(own_executable()).value_or(FileInfo{}).identity;
}

std::string product_name() {
    return "Mac";
}

void end_with_parent() {}

void close_others_on_exec() {
    for (int number = 3; number < 4096; ++number) ::fcntl(number, F_SETFD, FD_CLOEXEC);
}

std::pair<timespec, timespec> times_of(const struct stat& status) {
    return {status.st_mtimespec, status.st_ctimespec};
}

}  // namespace iapssh::os

#include "iapssh/os/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <tuple>

#include "iapssh/base/error.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/system.hpp"

namespace iapssh::os {

namespace fs = std::filesystem;

std::optional<FileInfo> file_info(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return std::nullopt;
    const auto [modified, changed] = times_of(status);
    return FileInfo{.regular = S_ISREG(status.st_mode),
                    .folder = S_ISDIR(status.st_mode),
                    .mine = status.st_uid == ::geteuid(),
                    .permissions = status.st_mode & 07777U,
                    .size = status.st_size,
                    .modified = modified.tv_sec * 1'000'000'000 + modified.tv_nsec,
                    .changed = changed.tv_sec * 1'000'000'000 + changed.tv_nsec,
                    .identity = std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino)};
}

bool exists(const std::string& path) {
    return ::access(path.c_str(), F_OK) == 0;
}

bool is_folder(const std::string& path) {
    const auto info = file_info(path);
    return info && info->folder;
}

bool is_readable(const std::string& path) {
    return ::access(path.c_str(), R_OK) == 0;
}

bool can_write(const std::string& path) {
    if (::access(path.c_str(), W_OK) == 0) return true;
    return errno == ENOENT && path.size() > 1 && can_write(parent_folder(path));
}

bool reads_once(const std::string& path) {
    const auto info = file_info(path);
    return path == "/dev/stdin" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/") ||
           (info && !info->regular && !info->folder && path != "/dev/null");
}

std::string file_stamp(const std::string& path) {
    const auto info = file_info(path);
    return info ? sformat("{}:{}:{}:{}", info->identity, info->size, info->modified, info->permissions) : "none";
}

std::string file_identity(const std::string& path) {
    const auto info = file_info(path);
    return info ? sformat("{}:{}:{}", info->identity, info->size, info->changed) : "none";
}

Words list_folder(const std::string& path) {
    Words names;
    std::error_code error;
    for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error)) {
        names.push_back(entry->path().filename());
    }
    std::sort(names.begin(), names.end());
    return names;
}

std::string parent_folder(const std::string& path) {
    return fs::path(path).parent_path();
}

std::string absolute_path(const std::string& path, const std::string& base) {
    std::string result = (fs::path(base) / path).lexically_normal();
    if (result.size() > 1 && result.ends_with('/')) result.pop_back();
    return result;
}

std::string real_path(const std::string& path) {
    std::error_code error;
    const auto resolved = fs::weakly_canonical(path, error);
    return error ? path : resolved.string();
}

std::optional<std::string> read_start(const std::string& path, std::size_t limit) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) return std::nullopt;
    std::string content;
    std::array<char, 8192> block{};
    while (content.size() < limit) {
        const auto count = ::read(file.get(), block.data(), std::min(block.size(), limit - content.size()));
        if (count < 0) return std::nullopt;
        if (count == 0) break;
        content.append(block.data(), static_cast<std::size_t>(count));
    }
    return content;
}

std::optional<std::string> read_file(const std::string& path) {
    auto content = read_start(path, max_small_file + 1);
    if (content && content->size() > max_small_file) {
        throw Error(sformat("{} is larger than the limit of {} MiB", path, max_small_file >> 20),
                    "Check that it is the right file");
    }
    return content;
}

void write_atomically(const std::string& path, std::string_view content, unsigned permissions, Keep keep) {
    std::string temporary = path + ".XXXXXX";
    const Descriptor file = close_on_exec(::mkstemp(temporary.data()));
    if (!file) throw errno_error("write " + path);
    // A file that root rewrites stays its owner's.
    struct stat old {};
    const bool keep_owner = ::geteuid() == 0 && ::stat(path.c_str(), &old) == 0;
    if ((keep_owner && ::fchown(file.get(), old.st_uid, old.st_gid) != 0) || ::fchmod(file.get(), permissions) != 0 ||
        !write_all(file.get(), content) || (keep == Keep::through_crash && ::fsync(file.get()) != 0) ||
        ::rename(temporary.c_str(), path.c_str()) != 0) {
        const int reason = errno;
        ::unlink(temporary.c_str());
        errno = reason;
        throw errno_error("write " + path);
    }
}

void append_to_file(const std::string& path, std::string_view content) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!file || !write_all(file.get(), content)) throw errno_error("write " + path);
}

void make_folders(const std::string& path, unsigned permissions) {
    if (path.empty() || is_folder(path)) return;
    make_folders(parent_folder(path), permissions);
    if (::mkdir(path.c_str(), permissions) != 0 && errno != EEXIST) throw errno_error("make the folder " + path);
}

bool remove_link_into(const std::string& path, const std::string& folder) {
    std::error_code error;
    return std::filesystem::read_symlink(path, error).parent_path() == folder && std::filesystem::remove(path, error);
}

void make_link(const std::string& target, const std::string& path) {
    if (::symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST) throw errno_error("make the link " + path);
}

void touch(const std::string& path, std::int64_t time) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    const timespec when{time / 1'000'000'000, time % 1'000'000'000};
    ::futimens(file.get(), std::array{when, when}.data());
}

Descriptor make_fifo(const std::string& path) {
    Descriptor fifo(::mkfifo(path.c_str(), 0600) == 0 ? ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1);
    if (!fifo) throw errno_error("make " + path);
    return fifo;
}

void offer_to(const std::string& path, std::string_view content) {
    std::signal(SIGPIPE, SIG_IGN);
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    std::ignore = ::write(file.get(), content.data(), content.size());
}

void rename_path(const std::string& from, const std::string& to) {
    if (::rename(from.c_str(), to.c_str()) != 0) throw errno_error("move " + from + " to " + to);
}

void remove_path(const std::string& path) {
    std::error_code ignored;
    fs::remove_all(path, ignored);
}

MappedFile::MappedFile(const std::string& path) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0 || status.st_size == 0) return;
    void* start = ::mmap(nullptr, static_cast<std::size_t>(status.st_size), PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) return;
    start_ = start;
    size_ = static_cast<std::size_t>(status.st_size);
}

MappedFile::~MappedFile() {
    if (start_ != nullptr) ::munmap(start_, size_);
}

}  // namespace iapssh::os

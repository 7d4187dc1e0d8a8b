#include "iapssh/os/store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "iapssh/base/error.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/os/environment.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::os {
namespace {

// A socket path may have 86 bytes, of which the names below this folder take 43.
constexpr std::size_t longest_base = 40;

// gcloud hands paths to ssh unquoted, so only plain ones will do.
bool can_hold_sockets(const std::string& base) {
    if (!base.starts_with('/') || base.size() > longest_base || !made_of(base, "/._-")) return false;
    const auto info = file_info(base);
    return info && info->folder && info->mine && (info->permissions & 022U) == 0;
}

bool is_older(const std::string& path, Seconds age) {
    const auto info = file_info(path);
    // A time in the future means that the clock was set back.
    return !info || std::abs(Clock().unix_seconds() - info->modified / 1'000'000'000) >= age.count();
}

}  // namespace

std::string state_folder() {
    const std::string base = env("XDG_RUNTIME_DIR");
    std::string folder = can_hold_sockets(base) ? base + "/iapssh" : "/tmp/iapssh-" + std::to_string(::geteuid());
    struct stat status {};
    if (::lstat(folder.c_str(), &status) != 0) {
        if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) throw errno_error("make the folder " + folder);
        if (::lstat(folder.c_str(), &status) != 0) throw errno_error("inspect " + folder);
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & 077U) != 0) {
        throw Error(folder + " is not a folder that only you can enter",
                    "Remove it, or point XDG_RUNTIME_DIR at a folder of your own");
    }
    return folder;
}

Store::Store(const std::string& name, std::optional<Seconds> lifetime)
    : folder_(state_folder() + "/" + name), lifetime_(lifetime) {}

bool Store::has(const std::string& name) const {
    return lifetime_ ? !is_older(path(name), *lifetime_) : exists(path(name));
}

std::string Store::get(const std::string& name) const {
    return has(name) ? read_start(path(name), max_small_file).value_or("") : "";
}

void Store::put(const std::string& name, std::string_view content) const {
    make_folders(folder_);
    try {
        write_atomically(path(name), content);
    } catch (const Error&) {
        // A sweep may have taken the folder just now. It leaves a new one alone.
        make_folders(folder_);
        write_atomically(path(name), content);
    }
}

void Store::try_put(const std::string& name, std::string_view content) const {
    try {
        put(name, content);
    } catch (const Error& error) {
        log::info(error.what());
    }
}

void Store::erase(const std::string& name) const {
    remove_path(path(name));
}

Words Store::older_than(Seconds age) const {
    Words names = list_folder(folder_);
    std::erase_if(names, [&](const std::string& name) { return !is_older(path(name), age); });
    return names;
}

Scratch::Scratch() : folder_(Store("scratch").path(std::to_string(::getpid()) + "-XXXXXX")) {
    make_folders(parent_folder(folder_));
    if (::mkdtemp(folder_.data()) == nullptr) throw errno_error("make a folder in " + parent_folder(folder_));
}

Scratch::~Scratch() {
    remove_path(folder_);
}

}  // namespace iapssh::os

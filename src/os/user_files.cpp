#include "iapssh/os/user_files.hpp"

#include <sys/stat.h>

#include "iapssh/base/error.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::os {

std::string read_users_file(const std::string& path) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) return {};
    const auto info = file_info(path);
    if (!info) throw Error(path + " is a link to a file that does not exist", "Restore that file, or remove the link");
    if (!info->regular) throw Error(path + " is not a regular file", "Move it away");
    const auto text = read_file(path);
    if (!text) throw errno_error("read " + path);
    return *text;
}

void write_users_file(const std::string& path, std::string_view text, unsigned new_permissions) {
    const std::string real = real_path(path);
    const auto info = file_info(real);
    write_atomically(real, text, info ? info->permissions : new_permissions, Keep::through_crash);
}

}  // namespace iapssh::os

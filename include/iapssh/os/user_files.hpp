#pragma once

#include <string>
#include <string_view>

// Files that people own and edit, such as ansible.cfg.
namespace iapssh::os {

// Empty if there is none. Throws on what a write would destroy: a pipe, a device, or a link that leads nowhere.
std::string read_users_file(const std::string& path);

// Through any link, and with the permissions that the file has.
void write_users_file(const std::string& path, std::string_view text, unsigned new_permissions);

}  // namespace iapssh::os

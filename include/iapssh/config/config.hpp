#pragma once

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/config/settings.hpp"

namespace iapssh::config {

// Whether it is one of those with which the connection plugin tells about a host.
bool is_plugin_flag(const std::string& name);

// What a call reads before it does anything.
struct Config {
    Settings settings;
    ansible::Inventory inventory;
};

// `flags` are settings and gcloud's flags, and `call` is the vector that they came in, if any. Sets the log up.
Config read_config(const openssh::LongOptions& flags, const openssh::Call& call = {});

// The same with no inventory, and with no need for an ansible.cfg that can be read: for a VM that is named in full.
// A ProxyCommand that iapssh wrote is `self_contained`: it has all its settings as flags, and runs in any folder.
Config read_settings_only(const openssh::LongOptions& flags, bool self_contained = false);

}  // namespace iapssh::config

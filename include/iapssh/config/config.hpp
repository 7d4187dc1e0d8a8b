#pragma once

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/config/settings.hpp"
#include "iapssh/resolve/rules.hpp"

namespace iapssh::config {

// What a call reads, once, before it does anything.
struct Config {
    Settings settings;
    ansible::Inventory inventory;
    std::string project{};  // of an environment that is only a project. It counts as --project
};

// `flags` are settings and gcloud's flags, and `call` is the vector that they came in, if any. Sets the log up,
// and the flags of the commands that messages suggest.
Config read_config(const openssh::LongOptions& flags, const openssh::Call& call = {});

// The same with no inventory, and with no need for an ansible.cfg that can be read: for a VM that is named in full.
// A ProxyCommand that iapssh wrote is `self_contained`: it has all its settings as flags, and runs in any folder.
Config read_settings_only(const openssh::LongOptions& flags, bool self_contained = false);

resolve::Rules rules_of(const Settings& settings, const ansible::Inventory& inventory);

}  // namespace iapssh::config

#include "iapssh/ansible/audience.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/processes.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::ansible {

log::Audience audience_of(const Inventory& inventory) {
    const auto run = inventory.run ? std::optional(inventory.run->process) : inventory.embedding;
    if (!run) return nullptr;
    return [run = *run, has_plugin = inventory.told.has_value()](const std::string& message, const std::string& topic) {
        const os::Store said("said");
        const std::string name = sformat("{}-{}-{}", run.id, run.started, digest({topic}));
        if (said.has(name)) return true;
        const os::Lock first("said-" + name);
        if (!first || said.has(name)) return true;
        said.try_put(name, "");
        const std::string line = "[WARNING]: iapssh: " + message + "\n";
        if (os::write_to_stderr_of(run.id, line)) return true;
        // The plugin shows what it finds on our stderr.
        if (!has_plugin) os::write_to_stderr_after(run, line);
        return false;
    };
}

void sweep_audiences() {
    const os::Store said("said");
    for (const auto& name : said.older_than(Seconds(300))) {
        const Words parts = split(name, '-');
        if (parts.size() != 3 || !os::is_running(static_cast<int>(parse_count(parts[0]).value_or(0)), parts[1])) {
            said.erase(name);
        }
    }
}

}  // namespace iapssh::ansible

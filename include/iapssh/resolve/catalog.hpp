#pragma once

#include "iapssh/ansible/inventory.hpp"
#include "iapssh/base/clock.hpp"
#include "iapssh/os/store.hpp"
#include "iapssh/resolve/index.hpp"

namespace iapssh::resolve {

// Removes those of runs that have ended, and those that have expired.
void sweep_caches();

// The inventory's hosts, read once for all the processes that share a cache and again when its files change.
class Catalog {
public:
    Catalog(const ansible::Inventory& inventory, os::Runner& runner, Clock& clock);

    [[nodiscard]] const ansible::Inventory& inventory() const { return inventory_; }
    [[nodiscard]] os::Runner& runner() const { return runner_; }
    // That of one Ansible run; outside a run, of one folder and state of the sources, for five minutes.
    [[nodiscard]] const os::Store& cache() const { return cache_; }
    // The name in that cache of a note that holds only for the sources as they are now.
    [[nodiscard]] std::string note(const Words& about) const { return "note-" + digest({stamp_, digest(about)}); }
    // Nothing that was read before this counts as fresh.
    [[nodiscard]] std::int64_t created() const { return created_; }

    // When to read the inventory again, which happens at most once per host and cache.
    enum class Again { never, if_missing, always };

    // With the plugin, the one host that it tells.
    std::vector<Host> hosts_for(const std::string& word, Again again = Again::if_missing);
    // What the files said of those before they were edited during the run. Ansible may still go by that.
    [[nodiscard]] const std::vector<Host>& earlier_hosts() const { return earlier_; }

    std::vector<Host> all_hosts(bool fresh);
    // If a closed vault leaves one of them in doubt and a person can be asked, has the next read ask for its password.
    bool ask_for_vault(const std::vector<Host>& hosts);

    // Whether this is a call by hand that has no inventory at all.
    [[nodiscard]] bool is_absent() const { return ansible::is_absent(inventory_); }

    // Nothing without an inventory.
    std::optional<Summary> summary();

    // The names of hosts and groups known so far, without asking anyone.
    [[nodiscard]] Words known_names() const;

private:
    void consult_inventory(const Accept& accept);
    Index::Table read(Index::Header& header);
    [[nodiscard]] bool has_current_host_vars(const Index& index) const;

    const ansible::Inventory& inventory_;
    os::Runner& runner_;
    Clock& clock_;
    std::string stamp_;
    os::Store cache_;
    std::int64_t created_;
    bool asks_for_vault_ = false;
    std::vector<Host> earlier_;
};

}  // namespace iapssh::resolve

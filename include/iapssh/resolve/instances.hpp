#pragma once

#include "iapssh/gce/compute.hpp"
#include "iapssh/gcloud/config.hpp"
#include "iapssh/resolve/catalog.hpp"

namespace iapssh::resolve {

// Google, as one identity sees it.
struct Cloud {
    gce::Compute& compute;
    const gcloud::Config& config;
};

// The projects' instance lists, each read once for all the processes that share a cache.
class Instances {
public:
    Instances(const Catalog& catalog, Cloud cloud) : catalog_(catalog), cloud_(cloud) {}

    struct Listed {
        std::vector<Host> hosts{};
        std::string unreachable{};  // the zones that are down

        // For whatever rests on a VM's absence.
        void require_whole() const;
        // Null if it is not among them.
        [[nodiscard]] const Host* find(const gce::Vm& vm) const;
    };

    [[nodiscard]] const gcloud::Config& config() const { return cloud_.config; }
    // By name, address or id; all for an empty key. Lists again for one that is missing, or when `fresh`.
    Listed listed(const std::string& project, const std::string& key, bool fresh, Deadline& deadline);
    // Those of that VM's name. Nothing if the caller may not list them, although Google answers.
    std::optional<Listed> listed_if_allowed(const gce::Vm& vm, Deadline& deadline);
    // For Target::check_address. It outlives this object, and any thread may call it.
    [[nodiscard]] std::function<void(const gce::Vm&, Deadline&)> address_check(const std::string& address) const;
    // A list that has failed is not asked for again, once for each of many hosts, until this is called.
    void forget_failures() { failures_.clear(); }

private:
    const Catalog& catalog_;
    Cloud cloud_;
    std::map<std::string, Error> failures_;
};

}  // namespace iapssh::resolve

#include "iapssh/resolve/instances.hpp"

#include <algorithm>
#include <set>

#include "iapssh/gce/retry.hpp"

namespace iapssh::resolve {
namespace {

Index::Table index_instances(const std::string& project, const std::vector<gce::Instance>& instances) {
    Index::Table table;
    for (const auto& instance : instances) {
        std::set<std::string> keys = {"", instance.vm.name, instance.id};
        for (const auto& address : instance.addresses) keys.insert(Host::lookup_key(address));
        // The project may have been asked for by its number.
        const gce::Vm vm{project, instance.vm.zone, instance.vm.name};
        const Host entry{.name = vm.name,
                         .link = {vm.path(), "instance list"},
                         .status = instance.status,
                         .address = instance.internal_address,
                         .id = instance.id,
                         .labels = instance.labels};
        for (const auto& key : keys) table[key].push_back(entry);
    }
    return table;
}

std::string list_name(const std::string& project, const gcloud::Config& config) {
    return "list-" + digest({project, config.identity()});
}

}  // namespace

void Instances::Listed::require_whole() const {
    if (unreachable.empty()) return;
    throw Error("the instance list lacks " + unreachable + ", which Google cannot reach",
                "Try again later, or give the VM's project and zone", Fault::network);
}

const Host* Instances::Listed::find(const gce::Vm& vm) const {
    for (const Host& host : hosts) {
        if (host.vm() == vm) return &host;
    }
    return nullptr;
}

Instances::Listed Instances::listed(const std::string& project, const std::string& key, bool fresh,
                                    Deadline& deadline) {
    const auto build = [&](Index::Header& header) {
        if (failures_.contains(project)) throw Error(failures_.at(project));
        try {
            const gce::InstanceList list = cloud_.compute.list(project, deadline);
            header.summary.unread = join(list.unreachable, ", ");
            return index_instances(project, list.instances);
        } catch (const Error& error) {
            failures_.emplace(project, error);
            throw;
        }
    };
    Listed found;
    const auto accept = [&](const Index& index, bool just_built) {
        auto hosts = index.find(key);
        if (!hosts || (!just_built && (fresh || hosts->empty()))) return false;
        found = {std::move(*hosts), index.header()->summary.unread};
        return true;
    };
    deadline.restart();  // the inventory may have used it up
    consult(catalog_.cache(), list_name(project, cloud_.config), catalog_.created(), build, accept, deadline);
    return found;
}

std::function<void(const gce::Vm&, Deadline&)> Instances::address_check(const std::string& address) const {
    return [&catalog = catalog_, cloud = cloud_, address](const gce::Vm& vm, Deadline& deadline) {
        const Words now = gce::retried(deadline, [&] { return cloud.compute.get(vm, deadline); }).addresses;
        if (std::any_of(now.begin(), now.end(), [&](auto& one) { return Host::lookup_key(one) == address; })) return;
        catalog.cache().erase(list_name(vm.project, cloud.config));
        throw Error("it no longer has the address " + address, "Try again, or name the VM in place of its address",
                    Fault::vm_missing);
    };
}

std::optional<Instances::Listed> Instances::listed_if_allowed(const gce::Vm& vm, Deadline& deadline) {
    const std::string denied = "denied-" + digest({vm.project, cloud_.config.identity()});
    if (catalog_.cache().has(denied)) return std::nullopt;
    try {
        return listed(vm.project, vm.name, false, deadline);
    } catch (const Error& error) {
        if (error.fault() != Fault::api_denied && error.fault() != Fault::gcloud) throw;
        // gcloud does not tell a denial from an outage. In an outage this fails too.
        if (error.fault() == Fault::gcloud) cloud_.compute.get(vm, deadline);
    }
    catalog_.cache().try_put(denied, "");
    return std::nullopt;
}

}  // namespace iapssh::resolve

#pragma once

#include <list>

#include "fakes.hpp"
#include "iapssh/config/config.hpp"
#include "iapssh/resolve/resolver.hpp"

namespace iapssh::resolve {

class FakeCompute final : public gce::Compute {
public:
    gce::InstanceList list(const std::string& project, Deadline& /*deadline*/) override {
        ++lists;
        if (list_fault) throw Error("no list", "", *list_fault);
        auto found = instances;
        std::erase_if(found, [&](const auto& instance) { return instance.vm.project != project; });
        return {found, zones_down};
    }
    gce::Instance get(const gce::Vm& vm, Deadline& /*deadline*/) override {
        if (unreachable) throw Error("no network", "", Fault::gcloud);
        const auto found = std::find_if(instances.begin(), instances.end(), [&](auto& one) { return one.vm == vm; });
        return found == instances.end() ? gce::Instance{vm} : *found;
    }

    std::vector<gce::Instance> instances;
    std::optional<Fault> list_fault;
    Words zones_down;
    bool unreachable = false;
    int lists = 0;
};

// An inventory that a fake Ansible lists, with shop-prod as gcloud's default.
class Resolving : public Faked {
protected:
    void SetUp() override {
        Faked::SetUp();
        set("CLOUDSDK_CORE_PROJECT", "shop-prod");
        inventory = {.config = {.folder = folder}, .sources = {write("hosts")}};
    }

    std::string write(const std::string& name, const std::string& text = "a") {
        os::make_folders(os::parent_folder(folder + "/" + name));
        os::write_atomically(folder + "/" + name, text);
        return folder + "/" + name;
    }

    static std::string listing_of(const std::string& hostvars) {
        return R"({"_meta": {"hostvars": {)" + hostvars + "}}}";
    }
    void hosts_are(const std::string& hostvars) { runner.on("ansible-inventory", {0, listing_of(hostvars)}); }

    // Each is a process of its own. Gives the VM or the error.
    std::string where(const openssh::Call& call) {
        Catalog catalog(inventory, runner, clock);
        std::list<gcloud::Config> configs;
        std::string found;
        Deadline own(clock, Seconds(0));
        const std::string error = error_of([&] {
            const config::Settings settings = config::read_settings({}, inventory.config, folder, {});
            Resolver resolver(catalog, config::rules_of(settings, inventory), call.long_options,
                              [&](const openssh::LongOptions& flags) {
                                  return Cloud{compute, configs.emplace_back(gcloud::Flags(flags))};
                              });
            target = resolver.resolve(call, own);
            if (target.direct) return void(found = "direct");
            resolver.at_vm(target, own, [&](const Target& at) {
                const auto is_it = [&](const gce::Instance& one) { return one.vm == at.vm; };
                if (must_exist && std::none_of(compute.instances.begin(), compute.instances.end(), is_it)) {
                    throw Error("the VM does not exist", "", Fault::vm_missing);
                }
                if (at.check_address) at.check_address(at.vm, own);
                found = at.vm.label();
            });
        });
        return found + error;
    }
    void ansible_cfg(const std::string& text) {
        inventory.config.path = "ansible.cfg";
        inventory.config.ini = parse_ini(text, "", true);
    }
    std::string where(const std::string& call) { return where(call_of(call)); }

    ansible::Inventory inventory;
    FakeCompute compute;

    Target target;
    bool must_exist = false;
};

}  // namespace iapssh::resolve

#pragma once

#include "iapssh/base/deadline.hpp"
#include "iapssh/gce/vm.hpp"

namespace iapssh::gce {

// Compute Engine's resource for a VM.
struct Instance {
    Vm vm{};
    std::string id{};
    std::string status{};
    Words addresses{};  // and its custom host name
    Dictionary metadata{};
    std::string service_account{};
    std::string network{};  // a link
    bool windows = false;
};

struct InstanceList {
    std::vector<Instance> instances{};
    Words unreachable{};  // zones that are down, and so are missing from it
};

// Compute Engine, by whatever means it is asked.
class Compute {
public:
    virtual ~Compute() = default;
    virtual InstanceList list(const std::string& project, Deadline& deadline) = 0;
    // Throws Fault::vm_missing for a VM that is known not to exist.
    virtual Instance get(const Vm& vm, Deadline& deadline) = 0;
};

}  // namespace iapssh::gce

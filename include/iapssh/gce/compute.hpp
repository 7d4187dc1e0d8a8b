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
    std::string internal_address{};
    bool windows = false;
    Words labels{};  // each NAME=VALUE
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

struct LoginProfile {
    struct Key {
        std::string text;
        std::int64_t expires;  // seconds since 1970; 0 for never
        std::string fingerprint{};
    };
    Words users;  // the primary one first
    std::vector<Key> keys;
};

}  // namespace iapssh::gce

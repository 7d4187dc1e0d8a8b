#pragma once

#include <functional>

#include "iapssh/gce/compute.hpp"

namespace iapssh::gce {

// What tells a failure that may pass from one that will not.
struct Evidence {
    // Asked once: the relay answers alike for a VM that is booting, stopped or gone, and gcloud fails alike for all.
    std::function<Instance()> look_at_vm{};
    std::function<bool()> key_on_its_way{};
};

// Whether the policy would try again.
bool may_pass(Fault fault);

// The one retry policy. Repeats `attempt` for the deadline's "wait", counted from its first failure.
void retry(Deadline& deadline, const std::function<void()>& attempt, Evidence evidence = {});

// The same for an attempt that has a result.
template <typename Attempt>
auto retried(Deadline& deadline, const Attempt& attempt, const Evidence& evidence = {}) {
    std::optional<decltype(attempt())> result;
    const auto keep_result = [&] { result.emplace(attempt()); };
    retry(deadline, keep_result, evidence);
    return std::move(*result);
}

}  // namespace iapssh::gce

#pragma once

#include "base/record.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::login {

// Of a list of VMs. A name may pass to a new VM, with another id.
inline constexpr Seconds list_lifetime{60};

// What `fetch` gives, which one process gets for all that share the cache.
template <typename Fetch>
auto cached(const os::Store& cache, const std::string& name, Deadline& deadline, const Fetch& fetch) {
    using Facts = decltype(fetch());
    std::optional<Facts> facts;
    const auto present = [&] { return (facts = record::decode<Facts>(cache.get(name))).has_value(); };
    if (!present()) {
        os::do_once(name, deadline, present, [&] { cache.try_put(name, record::encode(*(facts = fetch()))); });
    }
    return *facts;
}

}  // namespace iapssh::login

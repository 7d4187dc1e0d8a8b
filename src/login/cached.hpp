#pragma once

#include "base/record.hpp"
#include "iapssh/os/lock.hpp"
#include "iapssh/os/store.hpp"

namespace iapssh::login {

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

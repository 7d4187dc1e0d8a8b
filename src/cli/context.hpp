#pragma once

#include <memory>
#include <mutex>

#include "iapssh/ansible/plugin.hpp"
#include "iapssh/config/config.hpp"
#include "iapssh/resolve/selection.hpp"
#include "iapssh/session/router.hpp"

namespace iapssh::cli {

// Where the modules are wired to each other and to the real clock, processes and network. None of them sees this.
class Context {
public:
    Context(const openssh::LongOptions& given, config::Config loaded);
    explicit Context(const openssh::LongOptions& given) : Context(given, config::read_config(given)) {}
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    Deadline deadline_for(const openssh::Call& call = {});
    [[nodiscard]] session::ConnectOptions options_for(const resolve::Target& target) const;

    // For one of many hosts that are reached at once. What has to be said or asked about them comes first.
    void confirm_users(const std::vector<resolve::Selected>& selected);
    session::Router router_among_many(const resolve::Target& target, Deadline& deadline);

    // Built once for each identity. A call has one. Any thread may ask.
    session::Backend& backend(const openssh::LongOptions& gcloud_flags);
    session::Backend& backend(const resolve::Target& target) { return backend(target.flags); }
    // Those of the identity that no host has a say in.
    session::Backend& common_backend();

    std::vector<resolve::Selected> select(const Words& patterns, resolve::PlainWord meaning);

    // Gives `work` what makes connections to the target's VM, and again if only a stale cache had led there.
    using Work = std::function<void(session::Router& router, const resolve::Target& at)>;
    void with_router(const resolve::Target& target, const session::ConnectOptions& options, Deadline& deadline,
                     const Work& work);

    const openssh::LongOptions flags;  // gcloud's
    const config::Settings settings;
    const ansible::Inventory inventory;
    Clock clock;
    os::Runner runner;
    net::Http http;
    resolve::Catalog catalog{inventory, runner, clock};
    resolve::Resolver resolver;

private:
    std::mutex building_;
    std::map<Words, std::unique_ptr<session::Backend>> backends_;
};

}  // namespace iapssh::cli

#pragma once

#include <functional>
#include <map>

#include "iapssh/resolve/instances.hpp"
#include "iapssh/resolve/target.hpp"

namespace iapssh::resolve {

// Finds the hosts that a word can mean, has each located, and reads one instance list if the zone is still open.
class Resolver {
public:
    // Gives Google as it is seen with these flags of gcloud's.
    using CloudFor = std::function<Cloud(const openssh::LongOptions& flags)>;

    // `flags` are those of the call's long options that are gcloud's.
    Resolver(Catalog& catalog, Rules rules, openssh::LongOptions flags, CloudFor cloud_for)
        : catalog_(catalog), rules_(std::move(rules)), flags_(std::move(flags)), cloud_for_(std::move(cloud_for)) {}

    // For the call's host. Sits out a fresh grant of the instance list, as any other.
    Target resolve(const openssh::Call& call, Deadline& deadline);

    // The same for a host that has been chosen already.
    Target resolve(const openssh::Call& call, const Host& host, Deadline& deadline) {
        return resolve(call, host, request_for(call, host), deadline);
    }

    // As far as that goes without Google, which is far enough for every refusal of the rule.
    Target locate(const openssh::Call& call, const Host& host) { return locate(call, host, request_for(call, host)); }

    // The project of a host that says nothing itself.
    Stated common_project();

    // Does `work` for the target. Errors name the VM. If it does not exist, the caches that led to it are not trusted.
    void at_vm(const Target& target, Deadline& deadline, const std::function<void(const Target&)>& work);

    // The same resolver with other flags, as for each of several projects.
    [[nodiscard]] Resolver with_flags(openssh::LongOptions flags) const {
        Resolver other = *this;
        other.flags_ = std::move(flags);
        return other;
    }
    [[nodiscard]] const openssh::LongOptions& flags() const { return flags_; }
    [[nodiscard]] Catalog& catalog() const { return catalog_; }
    [[nodiscard]] const Rules& rules() const { return rules_; }
    Instances& instances(const openssh::LongOptions& flags);
    // gcloud's flags where no host has a say.
    [[nodiscard]] openssh::LongOptions common_flags(const openssh::LongOptions& given) const;

    // "Did you mean ...?" from the names known so far; empty if none is near, or the word is one of them.
    [[nodiscard]] std::string suggestion(const std::string& word) const;

    // For a caller that ssh has started, and whose host has been through ssh_config already.
    void ignore_ssh_config() { reads_ssh_config_ = false; }

private:
    [[nodiscard]] Route route_for(openssh::Call call) const;
    [[nodiscard]] Request request_for(const openssh::Call& call, const Host& host) const;
    [[nodiscard]] bool is_direct(const Host& host) const;
    Target locate(const openssh::Call& call, const Host& host, const Request& asked);
    Target resolve(const openssh::Call& call, const Host& host, const Request& request, Deadline& deadline);
    Everyone everyone_for(const openssh::LongOptions& flags, bool runs_gcloud = false);
    std::vector<Host> others_for(const std::string& word, const Request& request, const std::vector<Host>& entries);
    std::vector<Host> entries_for(const std::string& word, const Place& flags, Catalog::Again again);
    Host unlisted(const std::string& word, const Place& flags);
    Target find(const openssh::Call& call, Catalog::Again again, Deadline& deadline);
    Target find_unlisted(const openssh::Call& call, const Host& host, const Request& request, Deadline& deadline);
    Target find_by_id(const openssh::Call& call, Deadline& deadline);
    void complete_from_list(Target& target, Deadline& deadline);
    void refuse_edited(const Target& target, const std::vector<Host>& earlier_hosts, Deadline& deadline);
    std::optional<Target> find_afresh(const Target& gone, std::string& hint, Deadline& deadline);

    Catalog& catalog_;
    Rules rules_;
    openssh::LongOptions flags_;
    CloudFor cloud_for_;
    bool reads_ssh_config_ = true;
    std::map<Words, Instances> instances_;
};

// A call of ssh to [USER@]HOST.
openssh::Call call_to(const std::string& destination);
openssh::Call call_to(const std::string& host, const std::string& user);

// Whether --zone and --project leave the host as a match.
bool admits(const Place& flags, const Host& host);

// Throws unless it can be a host name, an address or a qualified name.
void require_host(const std::string& host);

}  // namespace iapssh::resolve

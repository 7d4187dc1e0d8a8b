#pragma once

#include "iapssh/resolve/instances.hpp"
#include "iapssh/resolve/rules.hpp"
#include "iapssh/resolve/target.hpp"

namespace iapssh::resolve {

// The one place that decides which VM, and as whom. Whatever is ambiguous or unreadable is an error.
class Resolver {
public:
    // Gives Google as it is seen with these flags of gcloud's.
    using CloudFor = std::function<Cloud(const openssh::LongOptions& flags)>;

    Resolver(Catalog& catalog, Rules rules, CloudFor cloud_for)
        : catalog_(catalog), rules_(std::move(rules)), cloud_for_(std::move(cloud_for)) {}

    // Sits out a fresh grant of the instance list, as any other.
    Target resolve(const Question& question, Deadline& deadline);
    // The same for one host that has been chosen already. `listed` is whether the inventory has it.
    Target settle(const Question& question, Host host, Deadline& deadline, bool listed = true);
    // Does `work` for the target, and again if its VM turns out to have moved to another zone. Errors name the VM.
    void at_vm(const Target& target, Deadline& deadline, const std::function<void(const Target&)>& work);

    [[nodiscard]] Catalog& catalog() const { return catalog_; }
    [[nodiscard]] const Rules& rules() const { return rules_; }
    Instances& instances(const openssh::LongOptions& flags);
    // gcloud's flags where no host has a say.
    [[nodiscard]] openssh::LongOptions common_flags(const Question& question) const;
    // "Did you mean ...?" from the names known so far; empty if none is near, or the word is one of them.
    [[nodiscard]] std::string suggestion(const std::string& word) const;

private:
    Target find(const Question& question, Catalog::Again again, Deadline& deadline);
    std::vector<Host> entries_for(const std::string& word, const Claims& stated, Catalog::Again again);
    Target find_by_id(const Question& question, Deadline& deadline);
    Host unlisted(const std::string& word, bool named_in_full);
    void refuse_edited(const Target& target, Deadline& deadline);
    std::optional<Target> follow_move(const Target& gone, Deadline& deadline);

    Catalog& catalog_;
    Rules rules_;
    CloudFor cloud_for_;
    std::map<Words, Instances> instances_;
};

// Whether the call's --zone and --project leave the host as a match.
bool admits(const Claims& stated, const Host& host);

}  // namespace iapssh::resolve

#pragma once

#include <span>

#include "iapssh/gce/vm.hpp"
#include "iapssh/openssh/call.hpp"

// What one source says about one part of a target, and the one ranking of the sources.
namespace iapssh::resolve {

enum class Part {
    vm,  // its name, or an address to find it by
    zone,
    project,
    group,  // these three place a host of one of IAP's destination groups
    region,
    network,
    identity,  // any other flag of gcloud's, such as --account. Each flag is ranked by itself
    user,
    port,
    key,
    extra_key,  // google.cloud.iap's, which Ansible's ssh connection does not pass
    direct,
    other_project,  // these two decide nothing. They are candidates for a project that has to be guessed
    jump_host,
};

// Strongest first.
enum class Source {
    call,
    qualified_name,
    ssh_arguments,
    self_link,
    gcloud_host,
    ansible_host,
    gcloud_variable,
    variable,
    own_setting,
    gcloud_section,
    ansible_setting,
    group_all,
    instance_list,
    moved,
    other_project,
    other_hosts,
    gcloud_default,
};

struct Rank {
    Source source;
    std::string_view name;  // as in the manual's table
    bool guess = false;
};

// In the order of Source.
std::span<const Rank> ranking();
bool is_guess(Source source);

struct Claim {
    Part part{};
    Source source{};
    std::string value{};    // empty if the source has the part, and nothing in it
    std::string key{};      // the variable or the flag that holds it
    std::string problem{};  // why the value cannot be known

    [[nodiscard]] bool is_usable() const { return problem.empty() && !value.empty(); }
    // Where it came from, for a person.
    [[nodiscard]] std::string origin() const;
};

struct Claims {
    std::vector<Claim> all{};

    void add(Claim claim) { all.push_back(std::move(claim)); }
    void add(const Claims& more) { all.insert(all.end(), more.all.begin(), more.all.end()); }
    // Unless the value is empty.
    void state(Part part, Source source, const std::string& value, const std::string& key = "");
    // Each part that `vm` has.
    void state(const gce::Vm& vm, Source source, const std::string& key = "");
    // One of gcloud's flags, or of the stand-ins for what a ProxyCommand says.
    void state(const openssh::LongOption& flag, Source source);
    void drop(std::initializer_list<Part> parts);

    // That of the strongest source, and within a source the last. It need not be usable. Null if there is none.
    [[nodiscard]] const Claim* winner(Part part) const;
    [[nodiscard]] bool is_from(Part part, Source source) const;
    // The winner's; empty if there is none that is usable.
    [[nodiscard]] std::string value(Part part) const;
    [[nodiscard]] Words values(Part part) const;
    // As far as it is known. Its name is empty if there is only an address.
    [[nodiscard]] gce::Vm vm() const;
    [[nodiscard]] bool is_direct() const;
    // The winning flags of Part::identity.
    [[nodiscard]] openssh::LongOptions identity() const;
};

}  // namespace iapssh::resolve

#include "iapssh/resolve/question.hpp"

#include <algorithm>

#include "iapssh/gcloud/flags.hpp"
#include "iapssh/gcloud/proxy_command.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/openssh/remote.hpp"
#include "iapssh/openssh/user_config.hpp"

namespace iapssh::resolve {
namespace {

using openssh::operator+;

constexpr int most_jumps = 8;

void follow(Question& question, const openssh::LongOption& flag) {
    openssh::Options& options = question.call.options;
    if (flag.name == gcloud::proxied_vm && !flag.is_template()) {
        question.word = flag.value.value_or("");
    } else if (flag.name == gcloud::proxied_port && !flag.is_template()) {
        options.insert(options.begin(), openssh::keyword("Port", flag.value.value_or("")));
    } else {
        question.flags.push_back(flag);
    }
}

Error unrendered(const std::string& text) {
    return {"Ansible has not rendered '" + text + "', and iapssh cannot from what the inventory says of the host",
            "Move it from ansible.cfg to the variable ansible_ssh_common_args, or run 'iapssh init --plugin'",
            Fault::usage};
}

void add_projects(const std::string& host, const openssh::Call& first, os::Runner& runner, int jumps, Words& projects) {
    if (const auto vm = gce::parse_qualified(host)) return append_new(projects, {vm->project});
    openssh::Call call{.operands = {host}};
    std::copy_if(first.options.begin(), first.options.end(), std::back_inserter(call.options),
                 [](const openssh::Option& option) { return option.letter == 'F'; });
    call.options = call.options + openssh::configured_route(call, {"gcloud", "iapssh"}, runner);
    for (const auto& flag : gcloud::flags_of_proxy_command(call, os::environment())) {
        if (flag.name == "project" || flag.name == gcloud::jump_project) {
            append_new(projects, {flag.value.value_or("")});
        }
    }
    // "iapssh proxy" names its VM in full, or has a flag.
    for (const auto& word : gcloud::split_words(openssh::first_value(call, "proxycommand").value_or(""))) {
        if (const auto vm = gce::parse_qualified(word)) append_new(projects, {vm->project});
        if (word.starts_with("--project=")) append_new(projects, {after_last(word, '=')});
    }
    for (const auto& next : jumps < most_jumps ? openssh::jump_hosts(call) : Words{}) {
        if (next != host) add_projects(next, first, runner, jumps + 1, projects);
    }
}

}  // namespace

bool Question::has_templates() const {
    return !call.templated.empty() ||
           std::any_of(flags.begin(), flags.end(), [](auto& flag) { return flag.is_template(); });
}

Claims Question::claims() const {
    Claims claims;
    gcloud::Flags checked;
    for (const auto& flag : flags) {
        if (flag.is_template()) continue;
        if (flag.name != gcloud::jump_host && flag.name != gcloud::jump_project) checked.add(flag);
        claims.state(flag, Source::call);
    }
    claims.state(Part::user, Source::call, openssh::user_of(call));
    if (const auto port = openssh::port_of(call)) claims.state(Part::port, Source::call, std::to_string(*port));
    claims.state(Part::key, Source::call, openssh::first_value(call, "identityfile").value_or(""));
    return claims;
}

Question question_of(const openssh::Call& call, const openssh::LongOptions& flags, os::Runner& runner) {
    Question question{call, openssh::host_of(call)};
    openssh::Call routed = call;
    routed.options = call.options + openssh::configured_route(call, {"gcloud"}, runner);
    if (const auto name = openssh::first_value(routed, "hostname")) {
        question.word = replace_all(*name, "%h", question.word);
    }
    try {
        for (const auto& flag : gcloud::flags_of_proxy_command(routed, os::environment())) follow(question, flag);
    } catch (const Error& error) {
        question.problem = error;
    }
    for (const auto& host : openssh::jump_hosts(routed)) follow(question, {gcloud::jump_host, host});
    for (const auto& flag : flags) follow(question, flag);
    return question;
}

Question question_of(const std::string& destination, const openssh::LongOptions& flags) {
    const openssh::Remote remote = openssh::parse_destination(destination);
    Question question{{.operands = {remote.host}}, remote.host, flags};
    if (!remote.user.empty()) question.call.options.push_back({'l', remote.user});
    return question;
}

Question render_templates(Question question, const std::vector<Host>& entries) {
    if (!question.call.templated.empty()) throw unrendered(join(openssh::render(question.call.templated), " "));
    for (const auto& flag : std::exchange(question.flags, {})) {
        std::optional<std::string> rendered;
        for (const Host& host : flag.is_template() ? entries : std::vector<Host>{}) {
            const auto own = std::find_if(host.claims.all.rbegin(), host.claims.all.rend(), [&](const Claim& claim) {
                return claim.source == Source::ssh_arguments && claim.key == flag.name;
            });
            if (own == host.claims.all.rend() || contains(own->value, "{{") ||
                rendered.value_or(own->value) != own->value) {
                throw unrendered(flag.word());
            }
            rendered = own->value;
        }
        if (flag.is_template() && !rendered) throw unrendered(flag.word());
        follow(question, {flag.name, rendered ? rendered : flag.value});
    }
    return question;
}

Words projects_of_jump_host(const std::string& host, const openssh::Call& call, os::Runner& runner) {
    Words projects;
    add_projects(host, call, runner, 0, projects);
    return projects;
}

void require_host(const std::string& host) {
    if (made_of(host, "._-:/") && !host.starts_with('-') && host.size() <= 1024) return;
    throw Error("'" + host + "' is not a host", "Give a VM's name or address, an inventory host or NAME.ZONE.PROJECT",
                Fault::usage);
}

}  // namespace iapssh::resolve

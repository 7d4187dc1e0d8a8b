#include "cli/context.hpp"

#include "cli/terminal.hpp"
#include "iapssh/ansible/audience.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/openssh/intent.hpp"
#include "iapssh/session/proxy.hpp"
#include "iapssh/session/sweep.hpp"

namespace iapssh::cli {
namespace {

using openssh::LongOptions;

constexpr Seconds default_wait{10};

LongOptions gclouds_among(LongOptions flags) {
    std::erase_if(flags, [](const auto& flag) {
        return config::is_setting_flag(flag.name) || config::is_plugin_flag(flag.name);
    });
    return flags;
}

Words log_flags(const config::Settings& settings) {
    Words flags;
    if (settings.log_level != config::Settings().log_level) flags.push_back("--log-level=" + settings.log_level);
    if (!settings.log_file.empty()) flags.push_back("--log-file=" + settings.log_file);
    return flags;
}

}  // namespace

resolve::Rules rules_of(const config::Settings& settings, const ansible::Config& config) {
    return {settings.direct, settings.guess, resolve::claims_of_settings(config, settings.project)};
}

Context::Context(const LongOptions& given, config::Config loaded)
    : flags(gclouds_among(given)),
      settings(std::move(loaded.settings)),
      inventory(std::move(loaded.inventory)),
      resolver(catalog, rules_of(settings, inventory.config), [this](const LongOptions& identity) {
          session::Services& own = services(identity);
          return resolve::Cloud{own.backend, own.config};
      }) {
    log::announce_to(ansible::audience_of(inventory));
    // Not for a ProxyCommand of iapssh's own, whose starter has said so.
    if (!inventory.config.environment.empty()) config::warn_of_unknown_variables();
    session::sweep_state();
}

Context::~Context() {
    log::announce_to(nullptr);
}

Deadline Context::deadline_for(const openssh::Call& call) {
    return {clock, settings.wait.value_or(openssh::time_value(call, "ConnectTimeout").value_or(default_wait))};
}

session::ConnectOptions Context::options_for(const resolve::Target& target) const {
    const auto& run = inventory.run;
    const Seconds persist =
        openssh::time_value(target.call, "ControlPersist").value_or(session::ConnectOptions().persist);
    session::ConnectOptions options{settings.reuse, settings.persist.value_or(persist),
                                    run ? std::optional(run->process) : std::nullopt, !run && os::can_prompt(),
                                    settings.enrol};
    // A script that was started at a terminal has one too, but seldom as both of these.
    if (options.can_prompt && target.has_typed_user() && os::is_terminal(0) && os::is_terminal(2)) {
        options.confirm = ask_person;
    }
    return options;
}

void Context::confirm_users(const std::vector<resolve::Selected>& selected) {
    resolve::announce_guesses(selected);
    for (const auto& [target, failure, word] : selected) {
        if (failure || target.direct || !settings.enrol) continue;
        Deadline deadline = deadline_for();
        session::confirm_user(services(target).backend, target.call, target.vm, options_for(target).confirm, deadline);
    }
}

session::ConnectOptions Context::options_among_many(const resolve::Target& target) const {
    session::ConnectOptions options = options_for(target);
    options.can_prompt = false;
    options.confirm = nullptr;
    options.is_fleet = true;
    return options;
}

session::Services& Context::services(const LongOptions& gcloud_flags) {
    Words key;
    for (const auto& flag : gcloud_flags) key.push_back(flag.word());
    auto& built = services_[key];
    if (!built) {
        built = std::make_unique<session::Services>(gcloud_flags, settings.tunnel, catalog.cache(),
                                                    session::Machine{clock, runner, http}, log_flags(settings));
    }
    return *built;
}

session::Services& Context::common_services() {
    LongOptions common = flags;
    // Patterns may be for several projects.
    const auto is_project = [](const auto& flag) { return flag.name == "project"; };
    const auto* project = openssh::find_option(flags, "project");
    if (std::count_if(flags.begin(), flags.end(), is_project) > 1 ||
        (project != nullptr && contains(project->word(), ","))) {
        std::erase_if(common, is_project);
    }
    return services(resolver.common_flags({.flags = common}));
}

std::vector<resolve::Selected> Context::select(const Words& patterns, resolve::PlainWord meaning) {
    Deadline deadline = deadline_for();
    return resolve::select_hosts(resolver, flags, patterns, meaning, deadline);
}

resolve::Target Context::find_vm(const std::string& destination) {
    Deadline deadline = deadline_for();
    resolve::Target target = resolver.resolve(resolve::question_of(destination, flags), deadline);
    if (!target.direct) return target;
    throw Error("it is a direct host, which has no tunnel", "Connect to it without iapssh").about(target.question.word);
}

void Context::with_router(const resolve::Target& target, const session::ConnectOptions& options, Deadline& deadline,
                          const Work& work) {
    session::Router router(services(target).backend, runner, options, deadline);
    resolver.at_vm(target, deadline, [&](const resolve::Target& at) { work(router, at); });
}

void Context::carry(const resolve::Target& target, tunnel::Stream& stream) {
    Deadline deadline = deadline_for();
    resolver.at_vm(target, deadline, [&](const resolve::Target& at) {
        stream.vm = at.vm;
        session::carry_stream(services(target).backend, stream, deadline);
    });
}

}  // namespace iapssh::cli

#include "cli/context.hpp"

#include "cli/terminal.hpp"
#include "iapssh/openssh/intent.hpp"

namespace iapssh::cli {
namespace {

using openssh::LongOptions;

constexpr Seconds default_wait{10};
// A person thinks between two commands for longer than a play does.
constexpr Seconds persist_by_hand{600};

LongOptions gclouds_among(LongOptions flags, const std::string& project) {
    if (!project.empty()) flags.push_back({"project", project});
    std::erase_if(flags, [](const auto& flag) {
        return config::is_setting_flag(flag.name) || ansible::is_plugin_flag(flag.name);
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

Context::Context(const LongOptions& given, config::Config loaded)
    : flags(gclouds_among(given, loaded.project)),
      settings(std::move(loaded.settings)),
      inventory(std::move(loaded.inventory)),
      resolver(catalog, config::rules_of(settings, inventory), flags, [this](const LongOptions& identity) {
          session::Backend& own = backend(identity);
          return resolve::Cloud{own, own.config()};
      }) {}

Deadline Context::deadline_for(const openssh::Call& call) {
    return {clock, settings.wait.value_or(openssh::time_value(call, "ConnectTimeout").value_or(default_wait))};
}

session::ConnectOptions Context::options_for(const resolve::Target& target) const {
    const auto& run = inventory.run;
    const Seconds usual = run || inventory.embedding ? session::ConnectOptions().persist : persist_by_hand;
    const Seconds persist = openssh::time_value(target.call, "ControlPersist").value_or(usual);
    session::ConnectOptions options{.reuse = settings.reuse,
                                    .persist = settings.persist.value_or(persist),
                                    .run = run ? std::optional(run->process) : std::nullopt,
                                    .can_prompt = !run && os::can_prompt(),
                                    .enrol = settings.enrol,
                                    .enrols_any_user = settings.enrols_any_user,
                                    .users = settings.users};
    options.check_vm = target.check_address;
    // Whoever hides the call's stderr is not watching the terminal either.
    if (options.can_prompt && os::is_terminal(2)) options.confirm = ask_person;
    return options;
}

void Context::confirm_users(const std::vector<resolve::Selected>& selected) {
    for (const auto& one : selected) {
        const resolve::Target& target = one.target;
        if (one.failure || target.direct) continue;
        const session::ConnectOptions options = options_for(target);
        Deadline deadline = deadline_for();
        if (options.confirm) session::confirm_user(backend(target), target.call, target.vm, options, deadline);
    }
}

session::Router Context::router_among_many(const resolve::Target& target, Deadline& deadline) {
    session::ConnectOptions options = options_for(target);
    options.can_prompt = false;
    options.confirm = nullptr;
    return {backend(target), runner, options, deadline};
}

session::Backend& Context::backend(const LongOptions& gcloud_flags) {
    Words key;
    for (const auto& flag : gcloud_flags) key.push_back(flag.word());
    const std::lock_guard lock(building_);
    auto& built = backends_[key];
    if (!built) {
        const session::Choices choices{settings.tunnel, settings.login_by_gcloud, settings.reuse, log_flags(settings)};
        built = std::make_unique<session::Backend>(gcloud_flags, choices, catalog.cache(),
                                                   session::Machine{clock, runner, http});
    }
    return *built;
}

session::Backend& Context::common_backend() {
    LongOptions common = flags;
    // Patterns may be for several projects.
    const auto is_project = [](const auto& flag) { return flag.name == "project"; };
    const auto* project = openssh::find_option(flags, "project");
    if (std::count_if(flags.begin(), flags.end(), is_project) > 1 ||
        (project != nullptr && contains(project->word(), ","))) {
        std::erase_if(common, is_project);
    }
    return backend(resolver.common_flags(common));
}

std::vector<resolve::Selected> Context::select(const Words& patterns, resolve::PlainWord meaning) {
    Deadline deadline = deadline_for();
    return resolve::select_hosts(resolver, flags, patterns, meaning, deadline);
}

void Context::with_router(const resolve::Target& target, const session::ConnectOptions& options, Deadline& deadline,
                          const Work& work) {
    session::Router router(backend(target), runner, options, deadline);
    resolver.at_vm(target, deadline, [&](const resolve::Target& at) { work(router, at); });
}

}  // namespace iapssh::cli

#include "iapssh/resolve/target.hpp"

#include "iapssh/base/quoting.hpp"
#include "iapssh/gcloud/flags.hpp"
#include "iapssh/openssh/intent.hpp"

namespace iapssh::resolve {

openssh::LongOptions identity_of(const Route& call, const LoginDefaults& host, const LoginDefaults& settings) {
    openssh::LongOptions flags =
        fill_in(fill_in(call, {.identity = host.identity}), {.identity = settings.identity}).identity;
    static_cast<void>(gcloud::Flags(flags));  // throws on one that is wrong
    // gcloud may charge its quota to it.
    if (gce::is_project(call.place.project.value)) flags.push_back({"project", call.place.project.value});
    return flags;
}

openssh::Call as_from_ansible(openssh::Call call, const LoginDefaults& host, const LoginDefaults& settings,
                              const ansible::Inventory& inventory) {
    if (inventory.run) return call;
    if (const std::string user = first_set({host.user, settings.user});
        !user.empty() && openssh::user_of(call).empty()) {
        call.options.push_back(openssh::keyword("User", shell_quote(user)));
    }
    if (const std::string port = first_set({host.port, settings.port}); !port.empty() && !openssh::port_of(call)) {
        call.options.push_back(openssh::keyword("Port", shell_quote(port)));
    }
    if (!host.ssh_config.empty() && !openssh::has_letter(call, "F")) {
        const ansible::Config& config = inventory.config;
        call.options.push_back({'F', lower(host.ssh_config) == "none"
                                         ? "none"
                                         : os::expand_path(host.ssh_config, config.folder, config.environment)});
    }
    return call;
}

void complete_call(Target& target, const Request& request, const LoginDefaults& settings,
                   const ansible::Inventory& inventory) {
    using openssh::keyword;
    using openssh::operator+;
    const ansible::Config& config = inventory.config;
    const LoginDefaults& own = target.host.login;
    openssh::Call call = target.asked;
    if (const std::string name = openssh::host_of(request.configured); !name.empty() && name != target.word) {
        call = openssh::with_host(std::move(call), name);
    }
    const auto put_first = [&](const char* name, const std::string& value) {
        call.options.insert(call.options.begin(), keyword(name, shell_quote(value)));
    };
    if (const auto* checking = openssh::find_option(target.flags, "strict-host-key-checking")) {
        put_first("StrictHostKeyChecking", checking->value.value_or(""));
        // However it was said, it is then the same login.
        std::erase_if(target.flags, [](const auto& flag) { return flag.name == "strict-host-key-checking"; });
    }
    if (const Stated port = first_of({request.call.port, request.ssh_config.port}); port.is_there()) {
        put_first("Port", port.value);
    }
    const bool has_key = inventory.run || openssh::first_value(call, "identityfile");
    for (const auto& file :
         {has_key ? "" : first_set({own.key, settings.key}), first_set({own.extra_key, settings.extra_key})}) {
        if (file.empty()) continue;
        call.options.push_back(
            keyword("IdentityFile", ssh_config_path(os::expand_path(file, config.folder, config.environment))));
    }
    call.options = call.options + request.configured.options;
    // An iapssh that this call starts may not see the same sources.
    std::erase_if(call.long_options, [](const auto& flag) { return gcloud::find_rule(flag.name) != nullptr; });
    call.long_options.insert(call.long_options.end(), target.flags.begin(), target.flags.end());
    target.call = as_from_ansible(std::move(call), own, settings, inventory);
}

}  // namespace iapssh::resolve

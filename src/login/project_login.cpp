#include "iapssh/login/project_login.hpp"

#include <algorithm>
#include <future>

#include "iapssh/base/log.hpp"
#include "iapssh/login/keys.hpp"
#include "iapssh/os/files.hpp"
#include "login/cached.hpp"

namespace iapssh::login {
namespace {

constexpr std::int64_t model_seconds = 300;
// Opening ahead starts just before the call that will lead.
constexpr Seconds time_for_a_leader{5};

struct Listed {
    std::string path;
    std::string id;
};

bool is_plain(const gce::Instance& instance) {
    const auto is_its_own = [](const auto& item) {
        const auto& [name, value] = item;
        const bool is_switch = name == "block-project-ssh-keys" || name == "enable-guest-attributes";
        return name.starts_with("enable-oslogin") || name == "sshKeys" || (is_switch && lower(value) != "false");
    };
    return instance.status == "RUNNING" && !instance.windows && made_of(instance.id, "") &&
           std::none_of(instance.metadata.begin(), instance.metadata.end(), is_its_own);
}

}  // namespace

struct ProjectLogin::Model {
    gce::Vm vm;
    std::optional<Login> login;  // nothing if it holds for no other VM
    std::int64_t until;
};

ProjectLogin::ProjectLogin(const gcloud::Program& gcloud, const AccessReader& reader, const os::Store& cache,
                           const openssh::Call& call, const gce::Vm& vm, Deadline& deadline)
    : gcloud_(gcloud), reader_(reader), cache_(cache), vm_(vm), deadline_(deadline) {
    const gcloud::Config& config = gcloud.config();
    Words parts = config.flags().words({gcloud::Reach::login, gcloud::Reach::ssh});
    append(parts, {cache.folder(), vm.project, config.identity(), record::encode(requested_login(config, call))});
    name_ = "model-" + digest(parts);
}

std::optional<ProjectLogin::Model> ProjectLogin::model() const {
    auto found = record::decode<Model>(cache_.get(name_));
    return found && found->until > deadline_.clock().unix_seconds() ? found : std::nullopt;
}

Dictionary ProjectLogin::read_ids() {
    const std::string name = "plain-" + digest({cache_.folder(), gcloud_.config().identity(), vm_.project});
    if (cache_.has(name + "-none")) return {};
    const auto fetch = [&] {
        std::vector<Listed> plain;
        try {
            auto project = std::async(std::launch::async,
                                      [&, own = deadline_]() mutable { return reader_.project(vm_.project, own); });
            const auto instances = gcloud_.list_in_full(vm_.project, deadline_);
            reader_.note_list(vm_.project, instances);
            for (const auto& instance : instances) {
                if (is_plain(instance)) plain.push_back({instance.vm.path(), instance.id});
            }
            // With the first three, each VM has host keys or a certificate of its own.
            const LoginRules rules = rules_of({}, project.get());
            if (rules.guest_attributes || rules.certificates || rules.security_keys || !rules.misread.empty()) {
                plain.clear();
            }
        } catch (const Error& error) {
            log::info("asking gcloud about each VM: " + error.cause());
            plain.clear();
        }
        if (plain.empty()) cache_.try_put(name + "-none", "");
        return plain;
    };
    Dictionary ids;
    for (const auto& one : cached(cache_.with_lifetime(list_lifetime), name, deadline_, fetch)) ids[one.path] = one.id;
    return ids;
}

std::string ProjectLogin::id_of(const gce::Vm& vm) {
    if (!ids_) ids_ = read_ids();
    return value_of(*ids_, vm.path());
}

std::optional<Login> ProjectLogin::infer(bool may_lead) {
    Clock& clock = deadline_.clock();
    for (auto last_led = clock.now();; clock.sleep(Milliseconds(30))) {
        os::Lock lead(name_);
        const bool is_free = static_cast<bool>(lead);
        const auto known = model();
        if (known && !known->login) return std::nullopt;
        if (!known && is_free && may_lead) {
            lead_ = std::move(lead);
            cache_.try_put(name_ + "-led", "");
            return std::nullopt;
        }
        lead.release();
        // The list is read while the leader is at work.
        if ((known || cache_.has(name_ + "-led")) && id_of(vm_).empty()) return std::nullopt;
        if (known && !id_of(known->vm).empty()) {
            Login login = *known->login;
            login.host_key_alias = "compute." + id_of(vm_);
            login.new_key = false;
            return login;
        }
        // That VM was unlike the others.
        if (known && may_lead) cache_.erase(name_);
        if (!is_free) last_led = clock.now();
        os::follow_queue(deadline_);
        if ((!may_lead && clock.now() - last_led > time_for_a_leader) || deadline_.left().count() <= 0) {
            return std::nullopt;
        }
    }
}

void ProjectLogin::share(const Login& login) {
    if (!lead_) return;
    const bool is_general = login.certificate.empty() && login.keys.size() == 1 &&
                            os::real_path(login.keys[0]) == os::real_path(gcloud_.config().key_file());
    const std::int64_t until = std::min(login.holds_until, deadline_.clock().unix_seconds() + model_seconds);
    cache_.try_put(name_, record::encode(Model{vm_, is_general ? std::optional(login) : std::nullopt, until}));
    lead_.release();
}

void ProjectLogin::give_up() const {
    cache_.try_put(name_, record::encode(Model{vm_, std::nullopt, gce::never}));
}

}  // namespace iapssh::login

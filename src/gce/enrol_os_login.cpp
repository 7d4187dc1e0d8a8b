#include "gce/ask.hpp"
#include "gce/resources.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/gce/api.hpp"
#include "iapssh/gce/enrolment.hpp"

namespace iapssh::gce {
namespace {

std::string key_resource(const std::string& text, std::int64_t expires) {
    boost::json::object resource = {{"key", text}};
    if (expires != never) resource["expirationTimeUsec"] = std::to_string(expires * 1'000'000);
    return boost::json::serialize(resource);
}

}  // namespace

LoginProfile::Key key_in(const LoginProfile& profile, const std::string& blob) {
    LoginProfile::Key best{"", 0};
    for (LoginProfile::Key entry : profile.keys) {
        if (entry.expires == 0) entry.expires = never;
        if (!blob.empty() && contains(entry.text, blob) && entry.expires > best.expires) best = entry;
    }
    return best;
}

Enrolment enrol_in_os_login(const Client& client, const Vm& vm, const NewKey& key, std::int64_t needed_until,
                            Deadline& deadline) {
    const std::string user = own_user_path(client, deadline);
    LoginProfile profile = login_profile(client, vm.project, deadline);
    const auto is_enough = [&](std::int64_t expires) { return key.is_served_by(expires, needed_until); };
    bool written = false;
    if (profile.users.empty() || key_in(profile, key.blob).expires == 0) {
        const ApiCall call{"oslogin",
                           user + ":importSshPublicKey",
                           {{"projectId", vm.project}, {"regions", vm.region()}},
                           key_resource(key.text(), key.expires)};
        profile = read_login_profile(json::at(ask(client, call, deadline), "loginProfile"));
        written = true;
    }
    // An import does not renew a key that is there.
    if (const auto old = key_in(profile, key.blob); old.expires != 0 && !is_enough(old.expires)) {
        ask(client,
            {.api = "oslogin",
             .path = user + "/sshPublicKeys/" + net::encode_segment(old.fingerprint),
             .query = {{"updateMask", "expirationTimeUsec"}},
             .body = key_resource(old.text, key.expires),
             .method = "PATCH"},
            deadline);
        profile = login_profile(client, vm.project, deadline);
        written = true;
    }
    const std::int64_t expires = key_in(profile, key.blob).expires;
    if (!is_enough(expires) || profile.users.empty()) {
        throw Error(sformat("OS Login accepted the key for {}, but its profile has no {}",
                            client.credentials().principal(), is_enough(expires) ? "POSIX account" : "such key"),
                    "An administrator may have turned key management off: have them add a key, and set enrol = no");
    }
    return {written, expires, profile.users};
}

void remove_from_os_login(const Client& client, const std::string& project, const Words& fingerprints,
                          Deadline& deadline) {
    for (const auto& fingerprint : fingerprints) {
        const std::string path = own_user_path(client, deadline) + "/sshPublicKeys/" + net::encode_segment(fingerprint);
        ask(client, {.api = "oslogin", .path = path, .may_be_absent = true, .method = "DELETE"}, deadline);
    }
    for (const auto& key : login_profile(client, project, deadline).keys) {
        if (!has_word(fingerprints, key.fingerprint)) continue;
        throw Error("OS Login still has the key " + key.fingerprint,
                    "Try again, or use 'gcloud compute os-login ssh-keys remove'");
    }
}

std::string sign_key(const Client& client, const Instance& instance, const NewKey& key, Deadline& deadline) {
    const Vm& vm = instance.vm;
    const boost::json::object request = {{"sshPublicKey", key.text()},
                                         {"computeInstance", Vm{vm.project, vm.zone, instance.id}.path()},
                                         {"serviceAccount", instance.service_account}};
    ApiCall call{"oslogin",
                 sformat("v1/projects/{}/locations/{}:signSshPublicKey", vm.project, vm.region()),
                 {},
                 boost::json::serialize(request),
                 true};
    json::Value answer = ask(client, call, deadline);
    if (answer.is_null()) {
        const std::string account = own_user_path(client, deadline) + "/projects/" + vm.project;
        ask(client, {"oslogin", account, {}, sformat(R"({{"regions": ["{}"]}})", vm.region())}, deadline);
        call.may_be_absent = false;
        answer = ask(client, call, deadline);
    }
    std::string certificate = json::text(answer, "signedSshPublicKey");
    if (certificate.empty()) throw Error("OS Login answered without a certificate", "", Fault::unsupported);
    return certificate;
}

}  // namespace iapssh::gce

#include "iapssh/login/enrolled.hpp"

#include <algorithm>

#include "iapssh/gce/api.hpp"
#include "iapssh/gce/enrolment.hpp"

namespace iapssh::login {
namespace {

bool has_line(const gce::KeyLines& lines, const gce::KeyLine& line) {
    return std::any_of(lines.begin(), lines.end(), [&](const gce::KeyLine& other) { return other.text == line.text; });
}

}  // namespace

std::string KeyPlace::label() const {
    return kind == Kind::project ? "project " + vm.project
           : kind == Kind::vm    ? "VM " + vm.label()
                                 : "OS Login profile " + account;
}

void read_keys(const gce::Client& client, KeyPlace& place, Deadline& deadline) {
    const gce::ApiReader reader(client);
    if (place.kind != KeyPlace::Kind::profile) {
        const Dictionary metadata = place.kind == KeyPlace::Kind::vm
                                        ? reader.describe(place.vm, deadline).metadata
                                        : reader.project_metadata(place.vm.project, deadline);
        place.lines = gce::parse_key_lines(value_of(metadata, "ssh-keys") + "\n" + value_of(metadata, "sshKeys"));
        return;
    }
    place.account = client.credentials().account(deadline);
    const gce::LoginProfile profile = reader.login_profile(place.vm.project, deadline);
    place.profile_users = profile.users;
    place.lines.clear();
    for (const auto& key : profile.keys) {
        for (gce::KeyLine line : gce::parse_key_lines(first_set({first_set(profile.users), "-"}) + ":" + key.text)) {
            line.text = key.fingerprint;
            line.expires = key.expires == 0 ? gce::never : key.expires;
            place.lines.push_back(line);
        }
    }
}

bool is_ours(const gce::KeyLine& line, const std::string& own_key) {
    return !line.user.empty() && (line.is_jobs || line.blob == own_key);
}

gce::KeyLines keys_to_remove(const KeyPlace& place, const std::string& user, const std::string& own_key,
                             std::int64_t now) {
    const bool is_profile = place.kind == KeyPlace::Kind::profile;
    if (user.empty() && !is_profile) return gce::old_job_keys(place.lines, now);
    gce::KeyLines going;
    for (const auto& line : place.lines) {
        const bool is_users = line.user == user || has_word(place.profile_users, user);
        if (user.empty() ? line.is_old(now) : is_users && is_ours(line, own_key)) going.push_back(line);
    }
    return going;
}

Words users_left_without_key(const KeyPlace& place, const gce::KeyLines& going) {
    Words users;
    if (place.kind == KeyPlace::Kind::profile) return users;
    gce::KeyLines staying = place.lines;
    for (const auto& line : going) {
        const auto found =
            std::find_if(staying.begin(), staying.end(), [&](auto& other) { return other.text == line.text; });
        if (found != staying.end()) staying.erase(found);
    }
    for (const auto& line : going) {
        // The agent has dropped one that has expired already.
        const bool counts = line.expires.value_or(0) > Clock().unix_seconds();
        if (counts && !gce::has_lasting_key(staying, line.user)) append_new(users, {line.user});
    }
    return users;
}

void remove_keys(const gce::Client& client, const KeyPlace& place, const gce::KeyLines& approved, Deadline& deadline) {
    if (place.kind == KeyPlace::Kind::profile) {
        for (const auto& line : approved) gce::remove_from_os_login(client, line.text, deadline);
        return;
    }
    const Words explained = users_left_without_key(place, approved);
    const auto choose = [&](const gce::KeyLines& lines) {
        gce::KeyLines going = lines;
        std::erase_if(going, [&](const gce::KeyLine& line) { return !has_line(approved, line); });
        for (const auto& user : users_left_without_key({place.kind, place.vm, "", lines}, going)) {
            if (has_word(explained, user)) continue;
            throw Error(
                "the keys of " + user + " in " + place.label() + " have changed, and this would now remove the last",
                "Run it again to see the change");
        }
        return going;
    };
    gce::remove_from_metadata(client, place.vm, choose, deadline);
}

}  // namespace iapssh::login

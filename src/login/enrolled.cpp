#include "iapssh/login/enrolled.hpp"

#include <algorithm>

#include "iapssh/gce/api.hpp"
#include "iapssh/gce/enrolment.hpp"
#include "iapssh/login/metadata.hpp"

namespace iapssh::login {
namespace {

using gce::has_line;

bool is_for(const KeyPlace& place, const gce::KeyLine& line, const std::string& user) {
    return line.user == user || has_word(place.profile_users, user);
}

gce::KeyLines without(gce::KeyLines lines, const gce::KeyLines& going) {
    std::erase_if(lines, [&](const gce::KeyLine& line) { return has_line(going, line); });
    return lines;
}

}  // namespace

std::string KeyPlace::label() const {
    return kind == Kind::project ? "project " + vm.project
           : kind == Kind::vm    ? "VM " + vm.label()
                                 : "OS Login profile " + account;
}

void read_keys(const gce::Client& client, KeyPlace& place, Deadline& deadline) {
    if (place.kind != KeyPlace::Kind::profile) {
        const Dictionary metadata = place.kind == KeyPlace::Kind::vm
                                        ? gce::get_instance(client, place.vm, deadline).metadata
                                        : gce::project_metadata(client, place.vm.project, deadline);
        place.lines = gce::keys_in(metadata);
        place.reads_project = place.kind == KeyPlace::Kind::vm && !blocks_project_keys(summary_of(metadata));
        return;
    }
    place.account = client.credentials().account(deadline);
    const gce::LoginProfile profile = gce::login_profile(client, place.vm.project, deadline);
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

gce::KeyLines keys_to_remove(const KeyPlace& place, const std::string& what, const std::string& own_key,
                             std::int64_t now) {
    const bool keeps_last = what.empty() && place.kind != KeyPlace::Kind::profile;
    gce::KeyLines going = keeps_last ? gce::old_job_keys(place.lines, now, place.covered) : place.lines;
    std::erase_if(going, [&](const gce::KeyLine& line) {
        if (!is_ours(line, own_key)) return true;
        // A person's key has a job's mark if it was made without a terminal.
        if (what.empty()) return !line.is_old(now) || line.blob == own_key;
        return gce::fingerprint_of(line.blob) != what && !(line.blob == own_key && is_for(place, line, what));
    });
    return going;
}

void cover(KeyPlace& vm, const KeyPlace& project, const gce::KeyLines& going) {
    vm.covered.clear();
    if (!vm.reads_project) return;
    for (const auto& line : without(project.lines, going)) {
        if (line.lasts()) append_new(vm.covered, {line.user});
    }
}

std::size_t count_other_keys(const KeyPlace& place, const std::string& user, const gce::KeyLines& going,
                             std::int64_t now) {
    Words blobs;
    for (const auto& line : without(place.lines, going)) {
        if (!line.user.empty() && is_for(place, line, user) && line.expires > now) append_new(blobs, {line.blob});
    }
    return blobs.size();
}

Words users_left_without_key(const KeyPlace& place, const gce::KeyLines& going) {
    Words users;
    if (place.kind == KeyPlace::Kind::profile) return users;
    const gce::KeyLines staying = without(place.lines, going);
    for (const auto& line : going) {
        // The agent has dropped one that has expired already.
        const bool counts = line.expires > Clock().unix_seconds();
        if (counts && !gce::has_lasting_key(staying, line.user) && !has_word(place.covered, line.user)) {
            append_new(users, {line.user});
        }
    }
    return users;
}

void remove_keys(const gce::Client& client, const KeyPlace& place, const gce::KeyLines& approved, Deadline& deadline) {
    if (place.kind == KeyPlace::Kind::profile) {
        Words fingerprints;
        for (const auto& line : approved) fingerprints.push_back(line.text);
        return gce::remove_from_os_login(client, place.vm.project, fingerprints, deadline);
    }
    const Words explained = users_left_without_key(place, approved);
    KeyPlace current = place;
    if (!place.covered.empty()) {
        KeyPlace project{KeyPlace::Kind::project, {place.vm.project}};
        read_keys(client, project, deadline);
        read_keys(client, current, deadline);
        cover(current, project, {});
    }
    const auto choose = [&](const gce::KeyLines& lines) {
        current.lines = lines;
        gce::KeyLines going = without(lines, without(lines, approved));
        for (const auto& user : users_left_without_key(current, going)) {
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

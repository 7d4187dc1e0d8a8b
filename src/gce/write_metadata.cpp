#include <algorithm>
#include <random>

#include "gce/ask.hpp"
#include "gce/resources.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/gce/enrolment.hpp"
#include "iapssh/gce/refusals.hpp"
#include "iapssh/os/lock.hpp"

namespace iapssh::gce {
namespace {

constexpr std::size_t largest_metadata = 512'000;
constexpr int most_conflicts = 12;
constexpr int most_looks = 28;  // about a minute
constexpr Seconds longest_operation{600};
// A VM's "sshKeys" keeps the project's keys out for as long as it holds anything.
constexpr const char* in_place_of_keys = "# While this item is here, the keys of the project do not apply.";

// What has metadata: a project or an instance.
struct Holder {
    std::string label;
    std::string path;
    std::string field;
    std::string verb;
    std::string operations;
};

Holder holder_of(const Vm& vm) {
    const std::string project = "projects/" + vm.project;
    if (vm.name.empty()) {
        return {"the project " + vm.project, project, "commonInstanceMetadata", "/setCommonInstanceMetadata",
                project + "/global/operations/"};
    }
    return {"the VM", vm.path(), "metadata", "/setMetadata", project + "/zones/" + vm.zone + "/operations/"};
}

// The whole resource is asked for, so that nothing on the way has a reason to trim it.
json::Value read_for_writing(const Client& client, const Holder& holder, Deadline& deadline) {
    const json::Value resource = json::parse(client.call({"compute", holder.path}, deadline)).value_or(nullptr);
    const json::Value& metadata = json::at(resource, holder.field);
    const json::Value& list = json::at(metadata, "items");
    const auto has_key = [](const json::Value& item) { return json::at(item, "key").is_string(); };
    if (json::text(metadata, "fingerprint").empty() || !(list.is_null() || list.is_array()) ||
        !std::all_of(json::items(list).begin(), json::items(list).end(), has_key)) {
        throw Error("the metadata of " + holder.label +
                        " came without its fingerprint or not whole, so iapssh does not write it",
                    "Check the proxy and the endpoint override, or set login = gcloud");
    }
    return metadata;
}

// Google deletes every item that a write leaves out, so all others go back just as they came. An item that is changed
// to nothing goes.
boost::json::object with_items(const json::Value& metadata, Dictionary changed, const Holder& holder) {
    boost::json::array items;
    std::size_t size = 0;
    const auto add = [&](const std::string& name, const std::string& value) {
        if (!value.empty()) items.push_back(boost::json::object{{"key", name}, {"value", value}});
        size += value.size() > largest_value ? largest_metadata + 1 : name.size() + value.size();
    };
    for (const json::Value& item : json::items(json::at(metadata, "items"))) {
        if (const auto own = changed.extract(json::text(item, "key"))) {
            add(own.key(), own.mapped());
        } else {
            size += json::text(item, "key").size() + json::text(item, "value").size();
            items.push_back(item);
        }
    }
    for (const auto& [name, value] : changed) add(name, value);
    if (size > largest_metadata) {
        throw Error(sformat("the metadata of {} has no room for another key", holder.label),
                    "Remove keys that are no longer used, as with 'iapssh keys --remove-old', or switch to OS Login");
    }
    return {{"fingerprint", json::text(metadata, "fingerprint")}, {"items", std::move(items)}};
}

// Returns why it cannot be followed, if it cannot. The write may land all the same.
std::optional<Error> await_operation(const Client& client, const Holder& holder, json::Value operation,
                                     Deadline& deadline) {
    Clock& clock = deadline.clock();
    const auto end = clock.now() + longest_operation;
    const std::string path = holder.operations + net::encode_segment(json::text(operation, "name"));
    // Its "wait" can be silent for two minutes, which is longer than the deadline.
    for (Milliseconds pause(100); json::text(operation, "status") != "DONE";) {
        if (clock.now() > end) throw Error("writing the metadata of " + holder.label + " does not finish", "Try again");
        clock.sleep(std::exchange(pause, std::min(pause * 2, Milliseconds(2000))));
        try {
            operation = ask(client, {"compute", path}, deadline);
        } catch (const Error& error) {
            if (error.fault() != Fault::api_denied) throw;
            return error;
        }
        os::note_answer(deadline);
    }
    const auto& errors = json::items(json::at(json::at(operation, "error"), "errors"));
    if (errors.empty()) return std::nullopt;
    // A missing actAs comes this way, as a 400.
    const auto status = static_cast<int>(parse_count(json::text(operation, "httpErrorStatusCode")).value_or(400));
    throw api_error(status == 400 ? 403 : status, json::text(errors[0], "message"), client.credentials().principal());
}

// Gives the items that have yet to change.
using Edit = std::function<Dictionary(const Dictionary& items)>;

// Whatever became of a write, only a read says whether the change is there. Returns whether it wrote.
bool edit_metadata(const Client& client, const Holder& holder, const Edit& edit, Deadline& deadline) {
    std::random_device random;
    bool sent = false;
    bool done = false;
    std::optional<Error> failure;
    std::optional<Error> unwatched;
    for (int conflicts = 0, looks = 0;;) {
        const json::Value metadata = read_for_writing(client, holder, deadline);
        const Dictionary changed = edit(read_metadata(metadata));
        if (changed.empty()) return sent;
        if (unwatched && ++looks < most_looks) {
            deadline.clock().sleep(Milliseconds(std::min(200 * looks, 3000)));
            os::note_answer(deadline);
            continue;
        }
        if (unwatched) {
            throw Error(
                sformat("a write to the metadata of {} has not shown, and {}", holder.label, unwatched->cause()),
                "Grant it, so that iapssh can see why. Nothing was written elsewhere");
        }
        if (done) {
            throw Error("Google took the change, but the metadata of " + holder.label + " does not have it",
                        "Look for a tool that resets 'ssh-keys', or set enrol = no and bring a key");
        }
        if (failure && (failure->fault() != Fault::api_busy || ++conflicts > most_conflicts)) throw Error(*failure);
        const std::string body = boost::json::serialize(with_items(metadata, changed, holder));
        try {
            sent = true;
            unwatched = await_operation(
                client, holder, ask(client, {"compute", holder.path + holder.verb, {}, body}, deadline), deadline);
            done = true;
            if (unwatched) {
                log::announce("watching the metadata of " + holder.label + " for the write, because " +
                              unwatched->cause());
            }
        } catch (const Error& error) {
            if (error.fault() == Fault::timed_out) throw;
            // What may have been written is not for gcloud to write again.
            failure = error.fault() == Fault::unsupported ? error.as(Fault::other) : error;
            if (error.fault() != Fault::api_busy) continue;
            log::info("reading the metadata again: " + error.cause());
            os::note_answer(deadline);
            deadline.clock().sleep(
                Milliseconds(std::uniform_int_distribution(0, 100 << std::min(conflicts, 5))(random)));
        }
    }
}

}  // namespace

Enrolment enrol_in_metadata(const Client& client, const Vm& holder, const NewKey& key, std::int64_t needed_until,
                            Deadline& deadline) {
    Enrolment result{};
    const auto add_key = [&](const Dictionary& items) -> Dictionary {
        // As gcloud does.
        const bool legacy = !holder.name.empty() && !trim(value_of(items, "sshKeys")).empty();
        const std::string name = legacy ? "sshKeys" : "ssh-keys";
        const std::string lines = value_of(items, name);
        result.expires = metadata_key_expiry(lines, key.user, key.blob);
        result.is_last = !has_lasting_key(keys_in(items), key.user);
        if (key.is_served_by(result.expires, needed_until)) return {};
        return {{name, with_key(lines, key, deadline.clock().unix_seconds())}};
    };
    result.written = edit_metadata(client, holder_of(holder), add_key, deadline);
    return result;
}

void remove_from_metadata(const Client& client, const Vm& holder, const ChooseLines& choose, Deadline& deadline) {
    const auto remove = [&](const Dictionary& items) {
        const KeyLines chosen = choose(keys_in(items));
        Dictionary changed;
        for (const std::string name : {"ssh-keys", "sshKeys"}) {
            // The other lines stay byte for byte.
            Words lines = split(value_of(items, name), '\n');
            if (std::erase_if(lines, [&](const std::string& text) { return has_line(chosen, {text}); }) == 0) continue;
            const char* emptied = name == "sshKeys" && !holder.name.empty() ? in_place_of_keys : "";
            changed[name] = trim(join(lines, "")).empty() ? emptied : join(lines, "\n");
        }
        return changed;
    };
    edit_metadata(client, holder_of(holder), remove, deadline);
}

}  // namespace iapssh::gce

#include "iapssh/gce/metadata_keys.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "iapssh/base/clock.hpp"

namespace iapssh::gce {
namespace {

constexpr const char* job_mark = "iapssh-job";
constexpr std::int64_t longest_job = std::int64_t{24} * 3600;

// When a key with this comment was made, or 0 if it does not say. Nothing unless it is a job's. Metadata still holds
// the mark of 0.3.0, which has the time as a second word.
std::optional<std::int64_t> made_for_job(const std::string& comment) {
    const Words words = split(comment, ' ');
    if (words.front() == job_mark) return parse_time(words.back()).value_or(0);
    const std::string start = job_mark + std::string("-");
    return comment.starts_with(start) ? parse_count(comment.substr(start.size())) : std::nullopt;
}

KeyLine parse_key_line(const std::string& text) {
    KeyLine line{text};
    const Words parts = split_list(text, " \t");
    if (parts.size() < 2) return line;
    const std::string type = parts[0].substr(parts[0].find(':') + 1);
    if (contains(parts[0], ":") &&
        (type.starts_with("ssh-") || type.starts_with("ecdsa-") || type.starts_with("sk-"))) {
        line.user = parts[0].substr(0, parts[0].find(':'));
        line.blob = parts[1];
    }
    if (parts.size() >= 4 && parts[2] == "google-ssh") {
        const auto details = json::parse(join({parts.begin() + 3, parts.end()}, " ")).value_or(nullptr);
        line.expires = parse_time(json::text(details, "expireOn"));
        line.is_jobs = json::text(details, "userName") == job_mark;
    } else if (const auto made = made_for_job(join({parts.begin() + 2, parts.end()}, " "))) {
        line.is_jobs = true;
        line.made = *made;
    }
    return line;
}

std::string line_for(const NewKey& key) {
    if (key.expires == never) return key.user + ":" + key.text();
    // Such a line has no comment. Its userName only says whose key it is: the account is the one before the colon.
    const boost::json::object details = {{"userName", key.expires_by_default ? job_mark : key.user},
                                         {"expireOn", replace_all(format_utc(key.expires), "Z", "+0000")}};
    return key.user + ":" + key.type + " " + key.blob + " google-ssh " + boost::json::serialize(details);
}

}  // namespace

std::string job_comment(std::int64_t now) {
    return job_mark + ("-" + std::to_string(now));
}

bool is_job_comment(const std::string& comment) {
    return made_for_job(comment).has_value();
}

bool KeyLine::is_old(std::int64_t now) const {
    return is_jobs && (lasts() ? made + longest_job < now : expires.value_or(never) < now);
}

KeyLines parse_key_lines(const std::string& lines) {
    KeyLines parsed;
    for (const auto& text : split_list(lines, "\n")) parsed.push_back(parse_key_line(text));
    return parsed;
}

KeyLines keys_in(const Dictionary& metadata) {
    return parse_key_lines(value_of(metadata, "ssh-keys") + "\n" + value_of(metadata, "sshKeys"));
}

bool has_line(const KeyLines& lines, const KeyLine& line) {
    return std::any_of(lines.begin(), lines.end(), [&](const KeyLine& other) { return other.text == line.text; });
}

bool has_lasting_key(const KeyLines& lines, const std::string& user) {
    return std::any_of(lines.begin(), lines.end(),
                       [&](const KeyLine& line) { return line.lasts() && line.user == user; });
}

std::int64_t metadata_key_expiry(const std::string& lines, const std::string& user, const std::string& blob) {
    std::int64_t latest = 0;
    for (const auto& line : parse_key_lines(lines)) {
        if (!blob.empty() && line.user == user && line.blob == blob) {
            latest = std::max(latest, line.expires.value_or(0));
        }
    }
    return latest;
}

std::string with_key(const std::string& lines, NewKey key, std::int64_t now) {
    KeyLines kept = parse_key_lines(lines);
    std::erase_if(kept, [&](const KeyLine& line) { return line.expires.value_or(never) < now; });
    if (is_job_comment(key.comment)) {
        key.comment = job_comment(now);
        KeyLines young = kept;
        std::erase_if(young, [&](const KeyLine& line) { return line.user == key.user && line.is_old(now); });
        if (key.expires_by_default && !has_lasting_key(young, key.user)) key.expires = never;
        if (key.expires == never || has_lasting_key(young, key.user)) kept = young;
    }
    std::string text;
    for (const auto& line : kept) text += line.text + "\n";
    return text + line_for(key);
}

KeyLines old_job_keys(const KeyLines& lines, std::int64_t now, const Words& covered) {
    KeyLines staying;
    KeyLines old;
    std::partition_copy(lines.rbegin(), lines.rend(), std::back_inserter(old), std::back_inserter(staying),
                        [&](const KeyLine& line) { return line.is_old(now); });
    // The newest first, and of equals the one that was written last.
    std::stable_sort(old.begin(), old.end(), [](auto& one, auto& other) { return one.made > other.made; });
    KeyLines going;
    for (const auto& line : old) {
        const bool is_needed = line.lasts() && !has_word(covered, line.user) && !has_lasting_key(staying, line.user);
        (is_needed || has_line(staying, line) ? staying : going).push_back(line);
    }
    return going;
}

}  // namespace iapssh::gce

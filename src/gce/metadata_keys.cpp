#include "iapssh/gce/metadata_keys.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>

#include "base/json.hpp"
#include "iapssh/base/clock.hpp"
#include "iapssh/net/signing.hpp"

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

// The strings of SSH's wire format; none unless they fill the bytes exactly.
Words fields_of(std::string_view bytes) {
    Words fields;
    while (bytes.size() >= 4) {
        const std::size_t size = boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
        if (size > bytes.size() - 4) break;
        fields.emplace_back(bytes.substr(4, size));
        bytes.remove_prefix(4 + size);
    }
    return bytes.empty() ? fields : Words{};
}

// What is not sure to count for the guest agent has no user here, and so nothing rests on it.
KeyLine parse_key_line(const std::string& text) {
    const auto colon = text.find(':');
    if (colon == std::string::npos) return {text};
    const auto start = text.find_first_not_of(' ');
    const Words parts = split_list(text.substr(colon + 1, text.find('\r', colon) - colon - 1), " \t");
    KeyLine line{text, text.substr(start, colon - start)};
    if (!made_of(line.user, "._-") || parts.size() < 2 || !is_public_key(parts[0], parts[1])) return {text};
    line.blob = parts[1];
    const std::string comment = join({parts.begin() + 2, parts.end()}, " ");
    if (comment.starts_with("google-ssh")) {
        const auto details = json::parse(comment.substr(comment.find(' ') + 1)).value_or(nullptr);
        const auto expires = parse_time(json::text(details, "expireOn"));
        if (!expires) return {text};
        line.expires = *expires;
        line.is_jobs = json::text(details, "userName") == job_mark;
    } else if (const auto made = made_for_job(comment)) {
        line.is_jobs = true;
        line.made = *made;
    }
    return line;
}

std::string with_last_line(const KeyLines& lines, const std::string& last) {
    Words texts;
    for (const auto& line : lines) texts.push_back(line.text);
    if (!texts.empty() && texts.back().empty()) texts.pop_back();
    texts.push_back(last);
    return join(texts, "\n");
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
    return is_jobs && (lasts() ? made + longest_job < now : expires < now);
}

bool is_public_key(const std::string& type, const std::string& blob) {
    // After the type's name, the size of each field; 0 for any.
    static const std::map<std::string, std::vector<std::size_t>> shapes = {
        {"ssh-rsa", {0, 0}},
        {"ssh-dss", {0, 0, 0, 0}},
        {"ssh-ed25519", {32}},
        {"ecdsa-sha2-nistp256", {8, 65}},
        {"ecdsa-sha2-nistp384", {8, 97}},
        {"ecdsa-sha2-nistp521", {8, 133}},
        {"sk-ssh-ed25519@openssh.com", {32, 0}},
        {"sk-ecdsa-sha2-nistp256@openssh.com", {8, 65, 0}}};
    const Words fields = fields_of(net::from_base64(blob).value_or(""));
    if (fields.empty() || fields.front() != type || !shapes.contains(type)) return false;
    return std::equal(fields.begin() + 1, fields.end(), shapes.at(type).begin(), shapes.at(type).end(),
                      [](const std::string& field, std::size_t size) { return size == 0 || field.size() == size; });
}

std::string fingerprint_of(const std::string& blob) {
    return "SHA256:" + replace_all(net::base64(net::sha256(net::from_base64(blob).value_or(""))), "=", "");
}

KeyLines parse_key_lines(const std::string& lines) {
    KeyLines parsed;
    for (const auto& text : split(lines, '\n')) parsed.push_back(parse_key_line(text));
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
        if (line.user == user && line.blob == blob) latest = std::max(latest, line.expires);
    }
    return latest;
}

std::string with_key(const std::string& lines, NewKey key, std::int64_t now) {
    KeyLines kept = parse_key_lines(lines);
    std::erase_if(kept,
                  [&](const KeyLine& line) { return line.expires < now && (line.is_jobs || line.blob == key.blob); });
    if (is_job_comment(key.comment)) {
        key.comment = job_comment(now);
        KeyLines young = kept;
        std::erase_if(young, [&](const KeyLine& line) { return line.user == key.user && line.is_old(now); });
        if (key.expires_by_default && !has_lasting_key(young, key.user)) key.expires = never;
        if (key.expires == never || has_lasting_key(young, key.user)) kept = young;
    }
    if (with_last_line(kept, line_for(key)).size() > largest_value) {
        std::erase_if(kept, [&](const KeyLine& line) { return line.expires < now; });
    }
    return with_last_line(kept, line_for(key));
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

#include "base/record.hpp"

#include <boost/crc.hpp>

#include "base/json.hpp"
#include "iapssh/base/format.hpp"

namespace iapssh::record {
namespace {

constexpr int format_version = 7;

std::string prefix_for(std::string_view body) {
    boost::crc_32_type checksum;
    checksum.process_bytes(body.data(), body.size());
    return sformat("{}:{:08x}:", format_version, checksum.checksum());
}

}  // namespace

std::string seal(const Words& fields) {
    const std::string body = boost::json::serialize(boost::json::array(fields.begin(), fields.end()));
    return prefix_for(body) + body;
}

std::optional<Words> unseal(std::string_view line) {
    const auto start = line.find('[');
    if (start == std::string_view::npos || line.substr(0, start) != prefix_for(line.substr(start))) return std::nullopt;
    const auto list = json::parse(line.substr(start));
    if (!list) return std::nullopt;
    Words fields;
    for (const auto& field : json::items(*list)) fields.push_back(json::text(field));
    return fields;
}

}  // namespace iapssh::record

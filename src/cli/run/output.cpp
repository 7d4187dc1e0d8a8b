#include "cli/run/output.hpp"

#include <algorithm>
#include <set>

#include "base/json.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/os/descriptor.hpp"
#include "iapssh/os/files.hpp"

namespace iapssh::cli {
namespace {

constexpr std::size_t longest_line = std::size_t{1} << 20;
constexpr std::size_t largest_record = std::size_t{16} << 20;

// At a terminal, a VM must not be able to move the cursor and write over what stands before its line.
std::string harmless(std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    Words cells = split(valid_utf8(std::string(line)), '\t');
    for (auto& cell : cells) cell = printable(cell);
    return join(cells, "\t");
}

}  // namespace

Output::Output(const std::vector<HostRun>& runs, Printer& printer, Form form, const std::string& folder)
    : runs_(runs), printer_(printer), form_(form), streams_(runs.size()) {
    if (form == Form::files) choose_files(folder);
}

void Output::choose_files(const std::string& folder) {
    const Words present = os::list_folder(folder);
    std::set<std::string> names;
    for (std::size_t host = 0; host < runs_.size(); ++host) {
        // An inventory can hold any name, and a disk may not tell capitals apart.
        const HostRun& run = runs_[host];
        const gce::Vm& vm = run.selected.target.vm;
        const bool fits = made_of(run.label, "._-") && names.insert(lower(run.label)).second;
        const std::string stem = folder + "/" + (fits ? run.label : join({vm.name, vm.zone, vm.project}, "."));
        for (const int stream : {1, 2}) {
            const std::string& path = stream_of(host, stream).path = stem + (stream == 1 ? ".stdout" : ".stderr");
            if (os::exists(path) || has_word(present, after_last(path, '/'))) {
                throw Error(path + " is there already", "Give --output-dir a new folder");
            }
        }
    }
    os::make_folders(folder);
    if (!os::is_folder(folder) || !os::can_write(stream_of(0, 1).path)) {
        throw Error("no file can be made in " + folder, "Give --output-dir another folder");
    }
}

void Output::take(std::size_t host, int stream, std::string_view bytes) {
    auto& [held, is_truncated, path] = stream_of(host, stream);
    if (form_ == Form::files) return os::append_to_file(path, bytes);
    is_truncated = is_truncated || held.size() + bytes.size() > largest_record;
    held += bytes.substr(0, largest_record - held.size());
    if (form_ != Form::lines) return;
    const std::size_t whole = held.rfind('\n') + 1;
    const std::size_t ready = held.size() - whole > longest_line ? held.size() : whole;
    print_behind(printable(runs_[host].label) + ": ", std::string_view(held).substr(0, ready), stream);
    held.erase(0, ready);
}

void Output::explain(std::size_t host, const std::string& line) {
    form_ == Form::files ? print_behind(printable(runs_[host].label) + ": ", line, 2) : take(host, 2, line);
}

void Output::end_host(std::size_t host) {
    const bool was_sent = runs_[host].ending != Ending::unreached && runs_[host].ending != Ending::skipped;
    for (const int stream : {1, 2}) {
        if (form_ == Form::files && was_sent) take(host, stream, "");
        if (form_ == Form::lines && !stream_of(host, stream).held.empty()) take(host, stream, "\n");
    }
}

void Output::end() {
    if (form_ == Form::json) print_json();
    if (form_ != Form::folded) return;
    for (const int stream : {1, 2}) print_folded(stream);
}

void Output::print_behind(const std::string& front, std::string_view lines, int stream) {
    if (lines.empty()) return;
    if (lines.ends_with('\n')) lines.remove_suffix(1);
    const bool at_terminal = os::is_terminal(stream);
    std::string text;
    for (const auto& line : split(lines, '\n')) text += front + (at_terminal ? harmless(line) : line) + "\n";
    printer_.put(stream, std::move(text));
}

void Output::print_json() {
    boost::json::array records;
    for (std::size_t host = 0; host < runs_.size(); ++host) {
        const HostRun& run = runs_[host];
        const resolve::Target& target = run.selected.target;
        const auto& [out, err] = streams_[host];
        records.push_back(boost::json::object{{"host", target.host.name},
                                              {"vm", target.vm.name},
                                              {"zone", target.vm.zone},
                                              {"project", target.vm.project},
                                              {"outcome", names_of(run.ending).outcome},
                                              {"status", run.status},
                                              {"may_still_run", run.may_still_run},
                                              {"stdout", valid_utf8(out.held)},
                                              {"stderr", valid_utf8(err.held)},
                                              {"truncated", out.is_truncated || err.is_truncated}});
    }
    printer_.put(1, boost::json::serialize(records) + "\n");
}

void Output::print_folded(int stream) {
    using Group = std::pair<const Stream*, Words>;
    std::vector<Group> groups;
    for (std::size_t host = 0; host < runs_.size(); ++host) {
        const Stream& own = stream_of(host, stream);
        if (own.held.empty() && runs_[host].ending != Ending::exited) continue;
        // What was cut off may differ.
        const auto equal = std::find_if(groups.begin(), groups.end(), [&](const Group& other) {
            return !own.is_truncated && !other.first->is_truncated && other.first->held == own.held;
        });
        (equal == groups.end() ? groups.emplace_back(&own, Words{}) : *equal).second.push_back(runs_[host].label);
    }
    std::stable_sort(groups.begin(), groups.end(), [](auto& a, auto& b) { return a.second.size() > b.second.size(); });
    for (const auto& [own, hosts] : groups) {
        // Silence is worth a line only where others have answered.
        if (own->held.empty() && (stream == 2 || groups.size() == 1)) continue;
        print_behind("",
                     sformat("{} ({}{}{}):{}", printable(join(hosts, ", ")), count_of_hosts(hosts.size()),
                             stream == 2 ? ", stderr" : "", own->is_truncated ? ", truncated" : "",
                             own->held.empty() ? " no output" : ""),
                     stream);
        print_behind("  ", own->held, stream);
    }
}

}  // namespace iapssh::cli

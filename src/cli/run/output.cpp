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

// What is held of one host's stdout and stderr.
class Streams {
public:
    std::string& operator[](int stream) { return texts_.at(static_cast<std::size_t>(stream - 1)); }

private:
    std::array<std::string, 2> texts_;
};

// At a terminal, a VM must not be able to move the cursor and write over what stands before its line.
std::string harmless(std::string_view line) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    Words cells = split(valid_utf8(std::string(line)), '\t');
    for (auto& cell : cells) cell = printable(cell);
    return join(cells, "\t");
}

class LineOutput final : public Output {
public:
    using Output::Output;

    void take(std::size_t host, int stream, std::string_view bytes) override {
        std::string& text = unended_[host][stream];
        text += bytes;
        const std::size_t whole = text.rfind('\n') + 1;
        print_first(text.size() - whole > longest_line ? text.size() : whole, host, stream);
    }

    void end_host(std::size_t host) override {
        for (const int stream : {1, 2}) print_first(std::string::npos, host, stream);
    }

private:
    void print_first(std::size_t count, std::size_t host, int stream) {
        std::string& text = unended_[host][stream];
        print_behind(printable(runs_[host].label) + ": ", std::string_view(text).substr(0, count), stream);
        text.erase(0, count);
    }

    std::vector<Streams> unended_{runs_.size()};
};

class KeptOutput : public Output {
public:
    using Output::Output;

    void take(std::size_t host, int stream, std::string_view bytes) override {
        std::string& text = kept_[host].streams[stream];
        if (text.size() + bytes.size() > largest_record) kept_[host].truncated.insert(stream);
        text += bytes.substr(0, largest_record - text.size());
    }

protected:
    struct Kept {
        Streams streams;
        std::set<int> truncated;
    };

    std::vector<Kept> kept_{runs_.size()};
};

class JsonOutput final : public KeptOutput {
public:
    using KeptOutput::KeptOutput;

    void end() override {
        const std::map<Ending, const char*> names = {
            {Ending::skipped, "skipped"},     {Ending::unreached, "unreached"},     {Ending::lost, "lost"},
            {Ending::timed_out, "timed-out"}, {Ending::interrupted, "interrupted"}, {Ending::exited, "exited"}};
        boost::json::array records;
        for (std::size_t host = 0; host < runs_.size(); ++host) {
            const resolve::Target& target = runs_[host].selected.target;
            records.push_back(boost::json::object{{"host", target.host.name},
                                                  {"vm", target.vm.name},
                                                  {"zone", target.vm.zone},
                                                  {"project", target.vm.project},
                                                  {"outcome", names.at(runs_[host].ending)},
                                                  {"status", runs_[host].status},
                                                  {"may_still_run", runs_[host].may_still_run},
                                                  {"stdout", valid_utf8(kept_[host].streams[1])},
                                                  {"stderr", valid_utf8(kept_[host].streams[2])},
                                                  {"truncated", !kept_[host].truncated.empty()}});
        }
        printer_.put(1, boost::json::serialize(records) + "\n");
    }
};

class FoldedOutput final : public KeptOutput {
public:
    using KeptOutput::KeptOutput;

    void end() override {
        for (const int stream : {1, 2}) {
            const std::vector<Group> groups = groups_of(stream);
            for (const auto& [text, hosts, truncated] : groups) {
                // Silence is worth a line only where others have answered.
                if (text.empty() && (stream == 2 || groups.size() == 1)) continue;
                print_behind("",
                             sformat("{} ({}{}{}):{}", printable(join(hosts, ", ")), count_of_hosts(hosts.size()),
                                     stream == 2 ? ", stderr" : "", truncated ? ", truncated" : "",
                                     text.empty() ? " no output" : ""),
                             stream);
                print_behind("  ", text, stream);
            }
        }
    }

private:
    struct Group {
        std::string_view text;
        Words hosts;
        bool truncated;
    };

    std::vector<Group> groups_of(int stream) {
        std::vector<Group> groups;
        for (std::size_t host = 0; host < runs_.size(); ++host) {
            const Group own{kept_[host].streams[stream], {}, kept_[host].truncated.contains(stream)};
            if (own.text.empty() && runs_[host].ending != Ending::exited) continue;
            // What was cut off may differ.
            const auto equal = std::find_if(groups.begin(), groups.end(), [&](const Group& other) {
                return !own.truncated && !other.truncated && other.text == own.text;
            });
            (equal == groups.end() ? groups.emplace_back(own) : *equal).hosts.push_back(runs_[host].label);
        }
        std::stable_sort(groups.begin(), groups.end(),
                         [](const Group& a, const Group& b) { return a.hosts.size() > b.hosts.size(); });
        return groups;
    }
};

class FileOutput final : public Output {
public:
    FileOutput(const std::vector<HostRun>& runs, Printer& printer, const std::string& folder) : Output(runs, printer) {
        std::set<std::string> names;
        for (const auto& run : runs) {
            // An inventory can hold any name, and a disk may not tell capitals apart.
            const gce::Vm& vm = run.selected.target.vm;
            const bool fits = made_of(run.label, "._-") && names.insert(lower(run.label)).second;
            stems_.push_back(folder + "/" + (fits ? run.label : join({vm.name, vm.zone, vm.project}, ".")));
        }
        const Words present = os::list_folder(folder);
        for (std::size_t host = 0; host < runs.size(); ++host) {
            for (const std::string& path : {path_of(host, 1), path_of(host, 2)}) {
                if (os::exists(path) || has_word(present, after_last(path, '/'))) {
                    throw Error(path + " is there already", "Give --output-dir a new folder");
                }
            }
        }
        os::make_folders(folder);
        if (!os::is_folder(folder) || !os::can_write(path_of(0, 1))) {
            throw Error("no file can be made in " + folder, "Give --output-dir another folder");
        }
    }

    void take(std::size_t host, int stream, std::string_view bytes) override {
        os::append_to_file(path_of(host, stream), bytes);
    }

    void explain(std::size_t host, const std::string& line) override {
        print_behind(printable(runs_[host].label) + ": ", line, 2);
    }

    void end_host(std::size_t host) override {
        if (runs_[host].ending == Ending::unreached || runs_[host].ending == Ending::skipped) return;
        for (const int stream : {1, 2}) take(host, stream, "");
    }

private:
    [[nodiscard]] std::string path_of(std::size_t host, int stream) const {
        return stems_[host] + (stream == 1 ? ".stdout" : ".stderr");
    }

    Words stems_;
};

}  // namespace

void Output::print_behind(const std::string& front, std::string_view lines, int stream) {
    if (lines.empty()) return;
    if (lines.ends_with('\n')) lines.remove_suffix(1);
    const bool at_terminal = os::is_terminal(stream);
    std::string text;
    for (const auto& line : split(lines, '\n')) text += front + (at_terminal ? harmless(line) : line) + "\n";
    printer_.put(stream, std::move(text));
}

std::unique_ptr<Output> output_as_lines(const std::vector<HostRun>& runs, Printer& printer) {
    return std::make_unique<LineOutput>(runs, printer);
}

std::unique_ptr<Output> output_as_json(const std::vector<HostRun>& runs, Printer& printer) {
    return std::make_unique<JsonOutput>(runs, printer);
}

std::unique_ptr<Output> output_folded(const std::vector<HostRun>& runs, Printer& printer) {
    return std::make_unique<FoldedOutput>(runs, printer);
}

std::unique_ptr<Output> output_as_files(const std::vector<HostRun>& runs, Printer& printer, const std::string& folder) {
    return std::make_unique<FileOutput>(runs, printer, folder);
}

}  // namespace iapssh::cli

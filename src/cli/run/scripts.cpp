#include "cli/run/scripts.hpp"

#include "iapssh/base/format.hpp"
#include "iapssh/base/quoting.hpp"

namespace iapssh::cli {
namespace {

constexpr std::size_t longest_preamble = std::size_t{1} << 20;

// $0 is the login shell's name, which fish does not tell. sshd calls the shell by that name, and its messages show it.
// $SHELL is its path, unless a start-up file has set another.
constexpr const char* start_script = R"sh(
    read -r iapssh 2>/dev/null </proc/$$/stat || iapssh=; set -- ${iapssh##*) }
    echo "$mark-2" >&2; echo "$mark-1 $$ ${20}"
    unset SHLVL; set -- "${0:-${SHELL##*/}}"
    [ "$1" != "${SHELL##*/}" ] || [ "$(command -v "$1")" -ef "$SHELL" ] || set -- "$SHELL")sh";

// Programs such as timeout leave the process group, but stay in the session that sshd has made.
// What the command has started through sudo can be ended only that way.
// Stopped first, no process can act on the end of another. sshd closes the input when the first one ends, so this
// holds it open, and leaves nothing behind that could take a part of it for the whole.
constexpr const char* end_script = R"sh(
    exec >/dev/null 2>&1
    members() { [ -d /proc/$$ ] || { kill -0 -$id && echo -$id; }
        grep -ls ") [^Z] [0-9]* [0-9]* $id [^)]*\$" /proc/[0-9]*/stat | cut -d/ -f3; }
    read -r line </proc/$id/stat && set -- ${line##*) } && [ "${20}" != "$born" ] && exit $had_finished
    all=$(members); [ "$all" ] || exit $had_finished
    for one in $all; do kill -0 $one || [ ! -d /proc/$one ] || [ "$0" = again ] ||
        { sudo -n sh -c : && exec sudo -n sh -c "$iapssh" again; break; }; done
    kill -STOP $all; all=$(members); kill -STOP $all
    [ -p /proc/$id/fd/0 ] && command exec 3<>/proc/$id/fd/0
    kill -TERM $all
    for pause in 0.02 0.2 0.8 1 1; do kill -CONT $all; sleep $pause; all=$(members); [ "$all" ] || exit $ended; done
    [ $has_input = true ] && kill -STOP $all && kill -KILL $(members) && sleep 0.5
    [ "$(members)" ] || exit $ended)sh";

std::string as_line(const std::string& script) {
    return "#iapssh " + replace_all(join(split_list(script, "\n"), "; "), "||;", "||");
}

}  // namespace

std::string Scripts::to_start(const std::string& command) const {
    const std::string quoted = replace_all(shell_quote(command), "\n", R"('"${IFS#??}"')");
    return as_line(replace_all(start_script, "$mark", mark_)) + "; exec \"$1\" -c " + quoted + "\n";
}

std::string Scripts::to_end(bool has_input) const {
    return as_line(sformat("id={} born={} has_input={} ended={} had_finished={}{}", session_, born_, has_input,
                           status_ended, status_had_finished, end_script)) +
           "\n";
}

std::string Scripts::own_part(int stream, const std::string& bytes) {
    auto& [before, after, is_marked] = streams_.at(static_cast<std::size_t>(stream - 1));
    if (is_marked) {
        if (after.size() < before.size()) after += bytes;
        return bytes;
    }
    if (before.size() > longest_preamble) before.erase(0, longest_preamble / 2);
    before += bytes;
    const std::size_t at = before.find(sformat("{}-{}", mark_, stream));
    const std::size_t end = before.find('\n', at);
    if (end == std::string::npos) return {};
    const Words told = split(before.substr(at, end - at), ' ');
    // Below 2, an id would mean every process.
    if (told.size() == 3 && parse_count(told[1]) > 1) {
        session_ = told[1];
        born_ = shell_quote(told[2]);
    }
    is_marked = true;
    after = before.substr(end + 1);
    before.resize(at);
    return after;
}

std::string Scripts::preamble() const {
    std::string text;
    for (const Stream& stream : streams_) {
        for (const auto& line : split_list(stream.before, "\n")) {
            if (!contains(stream.after, line) && !contains(line, mark_)) text += line + "\n";
        }
    }
    return text;
}

}  // namespace iapssh::cli

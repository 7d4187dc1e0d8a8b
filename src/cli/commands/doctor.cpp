#include <array>
#include <mutex>

#include "base/json.hpp"
#include "cli/subcommands.hpp"
#include "cli/terminal.hpp"
#include "iapssh/base/format.hpp"
#include "iapssh/base/log.hpp"
#include "iapssh/base/suggestions.hpp"
#include "iapssh/doctor/checks.hpp"
#include "iapssh/doctor/native_trial.hpp"
#include "iapssh/login/permissions.hpp"
#include "iapssh/os/files.hpp"
#include "iapssh/os/processes.hpp"

namespace iapssh::cli {
namespace {

using doctor::Check;
using doctor::Checks;
using doctor::failed;
using doctor::Status;

struct HostReport {
    std::string name;
    resolve::Target target{};
    session::Services* services = nullptr;
    Checks checks{};  // already filled for a host that need not, or cannot, be reached
};

bool passes(const Checks& checks) {
    return std::none_of(checks.begin(), checks.end(), [](const Check& check) { return check.status == Status::fail; });
}

std::string name_of(Status status) {
    return std::array{"ok", "warn", "fail", "skip"}.at(static_cast<std::size_t>(status));
}

std::string text_of(const std::string& title, const Checks& checks) {
    constexpr std::array colours = {Colour::green, Colour::yellow, Colour::red, Colour::dim};
    std::string text = paint(printable(title), Colour::bold) + "\n";
    for (const auto& check : checks) {
        text +=
            sformat("  {}  {:<12} {}\n",
                    paint(sformat("{:<4}", name_of(check.status)), colours.at(static_cast<std::size_t>(check.status))),
                    check.name, printable(check.detail));
        for (const auto& line : check.log) text += sformat("{:21}| {}\n", "", line);
        for (const auto& fix : check.fixes) text += sformat("{:21}$ {}\n", "", printable(suggested(fix)));
    }
    return text;
}

boost::json::array json_of(const Checks& checks) {
    boost::json::array list;
    for (const auto& check : checks) {
        boost::json::array fixes;
        for (const auto& fix : check.fixes) fixes.emplace_back(suggested(fix));
        list.push_back(boost::json::object{{"check", check.name},
                                           {"status", name_of(check.status)},
                                           {"detail", check.detail},
                                           {"fix", fixes},
                                           {"missing", boost::json::array(check.missing.begin(), check.missing.end())},
                                           {"log", boost::json::array(check.log.begin(), check.log.end())}});
    }
    return list;
}

std::vector<HostReport> choose_hosts(Context& context, const Arguments& arguments) {
    Words patterns = arguments.operands;
    if (arguments.has("all")) patterns.emplace_back("all");
    std::vector<HostReport> reports;
    try {
        if (patterns.empty()) return {};
        for (auto& [target, failure, word] : context.select(patterns, resolve::PlainWord::one_host)) {
            session::Services* own = failure || target.direct ? nullptr : &context.services(target);
            Checks& checks = reports.emplace_back(HostReport{first_set({word, target.host.name}), target, own}).checks;
            if (target.direct) checks = {{"vm", Status::skip, "a direct host: iapssh hands it to plain OpenSSH"}};
            if (failure) checks = {failed("inventory", *failure)};
        }
    } catch (const Error& error) {
        if (error.fault() == Fault::usage) throw;
        reports.push_back({join(patterns, " "), {}, nullptr, {failed("inventory", error)}});
    }
    return reports;
}

// Two VMs of one name, in two zones or projects, are told apart.
std::string title_of(const HostReport& report, const std::vector<HostReport>& reports) {
    const gce::Vm& vm = report.target.vm;
    const auto is_namesake = [&](const HostReport& other) {
        return other.name == report.name && other.target.vm != vm;
    };
    if (std::none_of(reports.begin(), reports.end(), is_namesake)) return report.name;
    return sformat("{} ({}/{})", report.name, vm.project, vm.zone);
}

void check_hosts(std::vector<HostReport>& reports, bool enrol) {
    std::mutex mutex;
    std::size_t done = 0;
    const auto show = [&] {
        show_progress(done < reports.size() ? sformat("Checked {} of {} hosts", done, reports.size()) : "");
    };
    show();
    os::for_each_in_parallel(reports.size(), [&](std::size_t index) {
        if (reports[index].checks.empty()) {
            reports[index].checks = doctor::check_vm(*reports[index].services, reports[index].target, enrol);
        }
        const std::lock_guard lock(mutex);
        ++done;
        show();
    });
}

// One host that gcloud's tunnel has reached is evidence enough.
void try_native_tunnel(std::vector<HostReport>& reports) {
    const auto is_reached = [](const Check& check) { return check.name == "firewall" && check.status == Status::ok; };
    for (auto& [name, target, services, checks] : reports) {
        if (std::none_of(checks.begin(), checks.end(), is_reached)) continue;
        checks.push_back(doctor::try_native_tunnel(*services, target));
        return;
    }
}

int list_permissions() {
    std::vector<Words> rows = {{"PERMISSION", "NEEDED"}};
    for (const auto& permission : login::permissions()) {
        rows.push_back({permission.name, name_of(permission.need)});
    }
    print(table(rows));
    return 0;
}

}  // namespace

int run_doctor(const Arguments& arguments) {
    if (arguments.has("permissions") && (arguments.switches.size() > 1 || !arguments.operands.empty())) {
        throw Error("--permissions prints one fixed table", "Leave out the hosts, --all and --json", Fault::usage);
    }
    if (arguments.has("permissions")) return list_permissions();
    const bool as_json = arguments.has("json");
    config::Config loaded = config::read_config(arguments.flags);
    const bool needs_ansible = loaded.project.empty();
    Context context(arguments.flags, std::move(loaded));
    session::Services& services = context.common_services();
    // What is cached may be just what the user has since put right.
    os::remove_path(context.catalog.cache().folder());
    const Checks general =
        doctor::check_setup(services, context.resolver, needs_ansible, context.deadline_for().wait());
    if (!as_json) print(text_of("Set-up", general));

    std::vector<HostReport> reports = choose_hosts(context, arguments);
    const auto no_login = [](const Check& check) { return check.name == "login" && check.status == Status::fail; };
    for (auto& report : reports) {
        if (report.services == &services && std::any_of(general.begin(), general.end(), no_login)) {
            report.checks = {{"vm", Status::skip, "needs a login"}};
        }
    }
    check_hosts(reports, context.settings.enrol);
    if (context.settings.tunnel == session::Tunnel::gcloud) try_native_tunnel(reports);

    bool healthy = passes(general);
    boost::json::array hosts;
    for (const auto& report : reports) {
        const Checks& checks = report.checks;
        healthy = healthy && passes(checks);
        const std::string title = title_of(report, reports);
        hosts.push_back(boost::json::object{
            {"host", report.name}, {"title", title}, {"ok", passes(checks)}, {"checks", json_of(checks)}});
        if (!as_json) print("\n" + text_of(title, checks));
    }
    if (as_json) {
        print(boost::json::serialize(
                  boost::json::object{{"ok", healthy}, {"setup", json_of(general)}, {"hosts", hosts}}) +
              "\n");
    } else if (reports.empty()) {
        print("\nName a host, or give --all, to check the way to the VMs too.\n");
    }
    return healthy ? 0 : 1;
}

}  // namespace iapssh::cli

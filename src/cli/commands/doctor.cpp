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
#include "iapssh/gce/refusals.hpp"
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
    session::Backend* backend = nullptr;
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

// Whoever may not list a project's VMs is told all that is missing there.
Checks checks_of_unfound(Context& context, const std::string& word, const Error& error,
                         std::map<std::string, Check>& by_project) {
    Checks checks = {failed("inventory", error)};
    if (error.failure().suspected != Fault::api_denied) return checks;
    try {
        auto hosts = context.catalog.all_hosts(false);
        std::erase_if(hosts, [&](const resolve::Host& one) { return one.name != word; });
        const resolve::Host host = hosts.empty() ? resolve::Host{"vm"} : hosts.front();
        const resolve::Target target = context.resolver.locate(resolve::call_to(host.name), host);
        const std::string& project = target.place.project.value;
        if (!by_project.contains(project)) {
            by_project[project] = doctor::check_permissions(context.backend(target), {{project}}, nullptr, true,
                                                            openssh::port_of(target.call).value_or(22));
        }
        checks.push_back(by_project[project]);
    } catch (const Error& other) {
        log::info("cannot tell the project: " + other.cause());
    }
    return checks;
}

std::vector<HostReport> choose_hosts(Context& context, const Arguments& arguments) {
    Words patterns = arguments.operands;
    if (arguments.has("all")) patterns.emplace_back("all");
    std::vector<HostReport> reports;
    std::map<std::string, Check> by_project;
    try {
        if (patterns.empty()) return {};
        for (auto& [target, failure, word] : context.select(patterns, resolve::PlainWord::one_host)) {
            session::Backend* own = failure || target.direct ? nullptr : &context.backend(target);
            Checks& checks = reports.emplace_back(HostReport{first_set({word, target.host.name}), target, own}).checks;
            if (target.direct) checks = {{"vm", Status::skip, "a direct host: iapssh hands it to plain OpenSSH"}};
            if (failure) checks = checks_of_unfound(context, target.host.name, *failure, by_project);
        }
    } catch (const Error& error) {
        if (error.fault() == Fault::usage) throw;
        reports.push_back(
            {join(patterns, " "), {}, nullptr, checks_of_unfound(context, patterns.front(), error, by_project)});
    }
    return reports;
}

// One block that a shell can run as it stands; empty unless a permission is lacking.
std::string request_in(const std::vector<HostReport>& reports, const std::string& account) {
    Words hosts;
    Words projects;
    Words grants;
    for (const auto& report : reports) {
        for (const auto& check : report.checks) {
            if (check.status != Status::fail || check.request.empty()) continue;
            hosts.push_back(report.name);
            append_new(projects, {check.project});
            append_new(grants, check.request);
        }
    }
    if (grants.empty()) return {};
    return printable(sformat("# {} needs these roles in {}, for {}", gce::who(account), join(projects, ", "),
                             join_some(hosts, 5))) +
           "\n" + join(grants, "\n") + "\n";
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
            reports[index].checks = doctor::check_vm(*reports[index].backend, reports[index].target, enrol);
        }
        const std::lock_guard lock(mutex);
        ++done;
        show();
    });
}

// One host that gcloud's tunnel has reached is evidence enough.
void try_native_tunnel(std::vector<HostReport>& reports) {
    const auto is_reached = [](const Check& check) { return check.name == "firewall" && check.status == Status::ok; };
    for (auto& [name, target, backend, checks] : reports) {
        if (std::none_of(checks.begin(), checks.end(), is_reached)) continue;
        checks.push_back(doctor::try_native_tunnel(*backend, target));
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
    session::Backend& backend = context.common_backend();
    // What is cached may be just what the user has since put right.
    os::remove_path(context.catalog.cache().folder());
    const Checks general = doctor::check_setup(
        backend, context.resolver, {needs_ansible, !arguments.operands.empty(), context.deadline_for().wait()});
    if (!as_json) print(text_of("Set-up", general));

    std::vector<HostReport> reports = choose_hosts(context, arguments);
    const auto no_login = [](const Check& check) { return check.name == "login" && check.status == Status::fail; };
    for (auto& report : reports) {
        if (report.backend == &backend && std::any_of(general.begin(), general.end(), no_login)) {
            report.checks = {{"vm", Status::skip, "needs a login"}};
        }
    }
    check_hosts(reports, context.settings.enrol);
    if (backend.name() == "gcloud") try_native_tunnel(reports);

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
    const std::string request = request_in(reports, backend.principal());
    if (as_json) {
        print(boost::json::serialize(boost::json::object{
                  {"ok", healthy}, {"setup", json_of(general)}, {"hosts", hosts}, {"request", request}}) +
              "\n");
    } else if (!request.empty()) {
        print("\n" + paint("Send this to an administrator:", Colour::bold) + "\n\n" + request);
    } else if (reports.empty()) {
        print("\nName a host, or give --all, to check the way to the VMs too.\n");
    }
    return healthy ? 0 : 1;
}

}  // namespace iapssh::cli

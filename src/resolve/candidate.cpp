#include "resolve/candidate.hpp"

namespace iapssh::resolve {

Candidate::Candidate(const Term& term, Resolver& resolver, Deadline& deadline)
    : resolver_(resolver), deadline_(deadline) {
    require_host(term.text);
    try {
        resolved_ = {resolver.resolve(call_to(term.text, term.user), deadline), std::nullopt, term.text};
    } catch (const Error& error) {
        resolved_ = {{.host = {term.text}}, error.about(term.text), term.text};
    }
    host_ = resolved_->target.host;
}

const Selected& Candidate::resolved() {
    if (!resolved_) resolved_ = resolved_as("");
    return *resolved_;
}

Selected Candidate::resolved_as(const std::string& user) {
    // A failure stays one, since a term may have been judged by it.
    if (resolved_ && (user.empty() || resolved_->failure || !resolved_->word.empty())) return *resolved_;
    try {
        return {resolver_.resolve(call_to(host_.name, user), host_, deadline_)};
    } catch (const Error& error) {
        return {{.host = host_}, error};
    }
}

std::string Candidate::vm_name() {
    if (resolver_.rules().is_direct(host_)) return {};
    const std::string stated = host_.vm().name;
    return stated.empty() ? resolved().target.vm.name : stated;
}

bool Candidate::is_at(const gce::Vm& vm) {
    return vm_name() == vm.name && !resolved().failure && resolved().target.vm == vm;
}

std::optional<Words> Candidate::labels() {
    if (!host_.id.empty()) return host_.labels;
    const auto& [target, failure, word] = resolved();
    if (failure || labels_) return labels_;
    if (target.direct || target.vm.in_group()) return Words{};
    const auto listed = resolver_.instances(target.flags).listed(target.vm.project, target.vm.name, true, deadline_);
    const Host* entry = listed.find(target.vm);
    if (entry == nullptr) listed.require_whole();
    labels_ = entry == nullptr ? Words{} : entry->labels;
    return labels_;
}

}  // namespace iapssh::resolve

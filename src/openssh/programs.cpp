#include "iapssh/openssh/programs.hpp"

#include "iapssh/base/error.hpp"

namespace iapssh::openssh {

std::string program(const std::string& name) {
    if (auto path = os::find_program(name)) return *path;
    throw Error("OpenSSH's " + name + " is not on PATH", "Install the OpenSSH client (Debian: openssh-client)");
}

os::Command command_for(const Call& call) {
    os::Command command{{program(name_of(call.tool))}};
    append(command.argv, render(call));
    return command;
}

}  // namespace iapssh::openssh

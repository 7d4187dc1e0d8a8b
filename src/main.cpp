#include "iapssh/cli/dispatch.hpp"

int main(int argc, char** argv) {
    try {
        // By the time of the exec, every lock and descriptor has been released.
        const iapssh::cli::Outcome outcome = iapssh::cli::run({argv, argv + argc});
        if (const int* status = std::get_if<int>(&outcome)) return *status;
        iapssh::os::exec(std::get<iapssh::os::Command>(outcome));
    } catch (const std::exception& error) {
        return iapssh::cli::report(error);
    }
}

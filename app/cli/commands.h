#pragma once
#include <cstdint>
#include <filesystem>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "feedscope/pipeline/pipeline_file.h"
#include "feedscope/remote/followed_job.h"
#include "feedscope/selftest/stress.h"

namespace feedscope::cli {

enum class ExitStatus { Ok = 0, Finding = 1, Failure = 2, Interrupted = 130 };

// What was typed. Each command reads the members that it declares in main.cpp.
struct Arguments {
    std::string input;
    std::string second_input;
    std::vector<std::string> sessions;
    std::string output;
    Overrides overrides;
    bool json = false;
    bool force = false;
    bool no_images = false;
    std::string report;
    std::string key;
    std::string memory;
    std::string disk;
    std::uint64_t epoch = 0;
    std::optional<std::int64_t> first_step;
    std::optional<std::int64_t> steps;
    std::optional<double> fail_slower;
    StressRequest stress;
};

// Puts the name of a local copy in place of each ssh:// name. Throws Error.
class FetchedNames {
public:
    explicit FetchedNames(Arguments& arguments);

private:
    std::list<FetchedJob> jobs_;
};

// The files that these names stand for: a job's name stands for its ranks' sessions, and any other for
// itself.
std::vector<std::filesystem::path> sessions_named(const std::vector<std::string>& names);
// For a command that takes one session: of a job, the rank that the others wait for, or else the first.
std::filesystem::path session_named(const std::string& name);

// A command that cannot do its job throws; main() reports it.
ExitStatus run_command(const Arguments& arguments);
ExitStatus summary_command(const Arguments& arguments);
ExitStatus audit_command(const Arguments& arguments);
ExitStatus report_command(const Arguments& arguments);
ExitStatus snapshot_command(const Arguments& arguments);
ExitStatus compare_command(const Arguments& arguments);
ExitStatus what_if_command(const Arguments& arguments);
ExitStatus tune_command(const Arguments& arguments);
ExitStatus dump_command(const Arguments& arguments);
ExitStatus view_command(const Arguments& arguments);
ExitStatus init_command(const Arguments& arguments);
ExitStatus torchvision_command(const Arguments& arguments);
ExitStatus check_command(const Arguments& arguments);
ExitStatus stress_command(const Arguments& arguments);
ExitStatus doctor_command(const Arguments& arguments);

// Replaces this process with the window's.
[[noreturn]] void gui_command(std::vector<std::string> arguments);

}  // namespace feedscope::cli

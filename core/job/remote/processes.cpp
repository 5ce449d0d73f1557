#include "feedscope/remote/processes.h"

#include <fmt/format.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>

#include "feedscope/base/error.h"
#include "feedscope/run/built_in_models.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (std::string& each : strings) pointers.push_back(each.data());
    pointers.push_back(nullptr);
    return pointers;
}

struct ProcessRow {
    pid_t pid = 0;
    pid_t parent = 0;
    pid_t session = 0;
    bool has_mark = false;
};

std::vector<ProcessRow> living_processes(const std::string& mark) {
    std::vector<ProcessRow> rows;
    std::error_code unknown;
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc", unknown)) {
        ProcessRow row;
        std::string text;
        if (!(std::istringstream(entry.path().filename()) >> row.pid)) continue;
        std::getline(std::ifstream(entry.path() / "stat"), text, '\0');
        char state = 0;
        pid_t group = 0;
        std::istringstream fields(text.substr(text.rfind(')') + 1));
        if (!(fields >> state >> row.parent >> group >> row.session) || state == 'Z') continue;
        for (std::ifstream variables(entry.path() / "environ"); std::getline(variables, text, '\0');)
            row.has_mark |= text == mark;
        rows.push_back(row);
    }
    return rows;
}

}  // namespace

pid_t spawn(const SpawnRequest& request) {
    std::vector<std::string> words = request.words;
    std::vector<std::string> variables = environment_as_given();
    for (const std::string& added : request.variables) {
        std::erase_if(variables, [name = added.substr(0, added.find('=') + 1)](const std::string& each) {
            return each.starts_with(name);
        });
        variables.push_back(added);
    }

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; const int descriptor : request.streams)
        posix_spawn_file_actions_adddup2(&actions, descriptor, stream++);
    posix_spawn_file_actions_addclosefrom_np(&actions, std::ssize(request.streams));
    if (!request.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, request.folder.c_str());

    // Whatever this process blocks or ignores, the new one hears Ctrl+C.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                (request.has_own_session ? POSIX_SPAWN_SETSID : 0)));
    pid_t pid = 0;
    const int problem = posix_spawnp(&pid, words.at(0).c_str(), &actions, &attributes,
                                     pointers_to(words).data(), pointers_to(variables).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (problem != 0)
        throw Error(fmt::format("cannot start {}: {}", words[0], std::generic_category().message(problem)));
    return pid;
}

std::set<pid_t> ProcessFamily::members() {
    const std::vector<ProcessRow> rows = living_processes(mark_);
    std::set<pid_t> found;
    for (bool has_grown = true; std::exchange(has_grown, false);) {
        for (const ProcessRow& row : rows) {
            if (!row.has_mark && !sessions_.contains(row.session) && !found.contains(row.parent)) continue;
            has_grown |= found.insert(row.pid).second;
            sessions_.insert(row.session);
        }
    }
    return found;
}

}  // namespace feedscope

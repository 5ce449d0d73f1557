#include "feedscope/pages/sessions/session_catalog.h"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/error.h"
#include "feedscope/base/units.h"
#include "feedscope/history/telling_epochs.h"
#include "feedscope/session/session_reader.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

constexpr std::int64_t kNanosecondsInSecond = 1'000'000'000;

// Zeros for what is not a file. It does not open it, since closing would drop SQLite's locks.
std::pair<std::int64_t, std::int64_t> change_and_size(const std::string& file) {
    struct stat facts {};
    if (stat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return {};
    return {facts.st_mtim.tv_sec * kNanosecondsInSecond + facts.st_mtim.tv_nsec, facts.st_size};
}

std::set<std::string> files_in(const fs::path& folder) {
    std::set<std::string> files;
    std::error_code problem;
    for (fs::directory_iterator each(folder, problem); !problem && each != fs::directory_iterator();
         each.increment(problem)) {
        if (each->path().extension() == ".feedscope") files.insert(each->path().native());
    }
    return files;
}

std::pair<std::string, Ink> state_of(const RunState& state) {
    switch (state.status) {
        case RunStatus::Running:
            if (!state.is_live()) return {"Snapshot", Ink::Secondary};
            return {state.paused ? "Paused" : "Running", Ink::Accent};
        case RunStatus::Stopped:
            if (state.message == kStoppedByUser) return {"Stopped", Ink::Secondary};
            return {"Stopped by a guard", Ink::Violation};
        case RunStatus::Failed: return {"Failed", Ink::Violation};
        case RunStatus::Interrupted: return {"Interrupted", Ink::Violation};
        case RunStatus::Finished: break;
    }
    return {"Finished", Ink::Secondary};
}

SessionEntry read_entry(const fs::path& file, std::int64_t changed_ns) {
    try {
        const SessionReader session(file);
        const RunInfo info = session.info();
        const RunState state = session.state();
        SessionEntry entry{.file = file,
                           .name = info.name,
                           .notes = info.notes,
                           .data = data_of(info),
                           .started_at = info.started_at,
                           .is_live = state.is_live(),
                           .trial = trial_of(session),
                           .rank = info.rank};
        std::tie(entry.state, entry.state_ink) = state_of(state);
        if (info.world_size > 1) entry.state = fmt::format("Rank {} · {}", info.rank, entry.state);
        const std::vector<EpochRecord> all = session.epochs();
        const std::span epochs = telling_epochs(all);
        const auto latest = std::find_if(epochs.rbegin(), epochs.rend(),
                                         [](const EpochRecord& epoch) { return epoch.picks_per_s > 0; });
        if (latest != epochs.rend()) entry.throughput = format_figure(latest->picks_per_s) + "/s";
        return entry;
    } catch (const SessionError& error) {
        return {.file = file,
                .name = file.stem().string(),
                .started_at = static_cast<double>(changed_ns) / kNanosecondsInSecond,
                .state = "Unreadable",
                .state_ink = Ink::Violation,
                .problem = error.what()};
    }
}

std::string local_time(fmt::format_string<const std::tm&> format, double unix_time) {
    constexpr double kYear9999 = 2.53e11;
    const std::tm time =
        fmt::localtime(static_cast<std::time_t>(unix_time > 0 ? std::min(unix_time, kYear9999) : 0));
    return fmt::format(format, time);
}

}  // namespace

std::string data_of(const RunInfo& info) {
    if (!info.source_path.empty()) return info.source_path;
    return needs_its_script(info) && !info.script.empty() ? info.script : info.source_kind;
}

std::string SessionEntry::when(double now) const {
    const auto day_of = [](double time) { return local_time("{:%F}", time); };
    std::string day = day_of(started_at);
    if (day == day_of(now)) day = is_live ? "started" : "today";
    if (day == day_of(now - 24 * 3600)) day = "yesterday";
    return day + local_time(" {:%R}", started_at);
}

SessionCatalog::Scan SessionCatalog::scan(const fs::path& folder, const std::vector<fs::path>& elsewhere) {
    std::set<std::string> files = files_in(folder);
    for (const fs::path& file : elsewhere) files.insert(file.native());

    std::map<std::string, Known> present;
    std::vector<std::pair<Stamp, std::string>> stale;
    for (const std::string& file : files) {
        const auto [changed, size] = change_and_size(file);
        if (size == 0) continue;  // gone, or a name that a starting run has reserved
        const auto [log_changed, log_size] = change_and_size(file + "-wal");
        const Stamp stamp{changed, size, log_changed, log_size};
        auto known = known_.extract(file);
        // A writer that dies changes nothing.
        if (!known || known.mapped().stamp != stamp || known.mapped().entry.is_live)
            stale.emplace_back(stamp, file);
        present.insert(std::move(known));
    }
    std::sort(stale.rbegin(), stale.rend());
    Scan scan{.is_complete = std::ssize(stale) <= kMostReadsInScan};
    if (!scan.is_complete) stale.resize(kMostReadsInScan);
    for (const auto& [stamp, file] : stale) present[file] = {stamp, read_entry(file, stamp[0])};
    known_ = std::move(present);

    for (const auto& [file, known] : known_) scan.entries.push_back(known.entry);
    std::stable_sort(
        scan.entries.begin(), scan.entries.end(),
        [](const SessionEntry& a, const SessionEntry& b) { return a.started_at > b.started_at; });
    return scan;
}

const SessionEntry* baseline_for(const SessionEntry& session, const std::vector<SessionEntry>& entries) {
    const SessionEntry* later = nullptr;
    for (const SessionEntry& entry : entries) {
        if (entry.data != session.data || entry.rank != session.rank || entry.throughput.empty() ||
            entry.started_at == session.started_at)
            continue;
        if (entry.started_at < session.started_at) return &entry;
        later = &entry;
    }
    return later;
}

}  // namespace feedscope

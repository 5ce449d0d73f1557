#include "feedscope/pages/sessions/session_catalog.h"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "feedscope/analysis/problems.h"
#include "feedscope/analysis/script_terms.h"
#include "feedscope/base/error.h"
#include "feedscope/base/machine.h"
#include "feedscope/base/units.h"
#include "feedscope/history/chunked_scan.h"
#include "feedscope/history/run_figures.h"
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

SessionEntry read_entry(const fs::path& file, std::int64_t changed_ns, SettingList& settings,
                        CodeChecksums& code) {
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
        if (const RunFigures figures = run_figures(session.epochs()); !figures.epochs.empty()) {
            entry.throughput = format_figure(figures.pace.picks_per_s) + "/s";
            entry.scope = figures.scope();
        }
        if (info.host != host_name()) entry.host = info.host;
        settings = run_settings(info);
        code = code_checksums(session);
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

std::string SessionEntry::title() const {
    if (changes.empty()) return name;
    const std::string& first = changes.front();
    const std::size_t table_end = first.rfind('.', first.find('='));
    return fmt::format("{} · {}{}", name, first.substr(table_end == std::string::npos ? 0 : table_end + 1),
                       changes.size() > 1 ? fmt::format(" +{}", changes.size() - 1) : "");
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
    for (const auto& [stamp, file] : stale) {
        present[file].stamp = stamp;
        read(present[file], file);
    }
    known_ = std::move(present);

    std::vector<Known*> sessions;
    sessions.reserve(known_.size());
    for (auto& [file, known] : known_) sessions.push_back(&known);
    std::ranges::stable_sort(sessions, std::greater(),
                             [](const Known* each) { return each->entry.started_at; });
    if (scan.is_complete) search_for_problems(sessions);

    std::map<std::tuple<std::string, std::string, std::int64_t>, const Known*> latest;
    for (auto each = sessions.rbegin(); each != sessions.rend(); ++each) {
        const Known& known = **each;
        SessionEntry& entry = scan.entries.emplace_back(known.entry);
        const Known* before = nullptr;
        if (!entry.trial) {
            before = std::exchange(latest[{entry.name, entry.data, entry.rank}], &known);
        } else if (const auto base = known_.find(entry.trial->predicted.base_file); base != known_.end()) {
            before = &base->second;
        }
        if (entry.trial) {
            entry.changes = entry.trial->changes();
        } else if (before != nullptr) {
            entry.changes = changes_between(before->settings, known.settings);
        }
        if (before == nullptr || edited_between(before->code, known.code).empty()) continue;
        entry.changes.emplace_back("edited");
        entry.trial.reset();  // the prediction was for other code
    }
    std::ranges::reverse(scan.entries);
    return scan;
}

// What was found in a run so far stands until the next search.
void SessionCatalog::read(Known& known, const fs::path& file) {
    SessionEntry entry = read_entry(file, known.stamp[0], known.settings, known.code);
    if (entry.started_at == known.entry.started_at) {
        entry.worst_problem = known.entry.worst_problem;
        entry.problem_ink = known.entry.problem_ink;
    }
    if (!entry.is_live) known.next_search = 0;
    known.search = entry.problem.empty() ? Known::Search::Due : Known::Search::Done;
    known.entry = std::move(entry);
}

void SessionCatalog::search_for_problems(std::span<Known* const> sessions) {
    const Nanoseconds deadline = now() + kScanMoment;
    for (const Known::Search stage : {Known::Search::Due, Known::Search::Unaudited}) {
        for (Known* const known : sessions) {
            if (now() >= deadline) return;
            if (known->search == stage && now() >= known->next_search) search(*known);
        }
    }
}

// A live run keeps its cores: it is searched in a fiftieth of the time, and audited once it has ended.
void SessionCatalog::search(Known& known) {
    constexpr int kRestOverWork = 50;
    SessionEntry& entry = known.entry;
    const std::vector files{entry.file};
    const Nanoseconds start = now();
    try {
        if (known.search == Known::Search::Unaudited) {
            audit_.look(files, false);
            if (audit_.is_behind()) return;
        }
        const bool is_audited = known.search == Known::Search::Unaudited;
        const std::vector<Problem> found = problems_in(files, is_audited ? audit_.audit() : Audit()).found;
        entry.worst_problem = found.empty() ? "" : found.front().title;
        entry.problem_ink =
            found.empty() || found.front().level == Problem::Level::Fault ? Ink::Violation : Ink::Wait;
        known.search = is_audited || entry.is_live ? Known::Search::Done : Known::Search::Unaudited;
    } catch (const SessionError&) {
        known.search = Known::Search::Done;  // opening it says what is wrong
    }
    if (known.search == Known::Search::Done && !entry.is_live) audit_ = {};
    if (entry.is_live) known.next_search = now() + kRestOverWork * (now() - start);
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

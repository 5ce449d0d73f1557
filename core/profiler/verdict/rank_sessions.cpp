#include <algorithm>
#include <charconv>

#include "feedscope/base/error.h"
#include "feedscope/session/session_reader.h"
#include "feedscope/verdict/ranks.h"

namespace feedscope {
namespace fs = std::filesystem;
namespace {

// "run", 3 and ".feedscope", of run.rank3.feedscope.
struct RankName {
    std::string stem;
    std::int64_t rank = 0;
    std::string extension;
};

std::optional<RankName> rank_name_of(const fs::path& file) {
    constexpr std::string_view kMark = ".rank";
    const std::string name = file.filename();
    const std::size_t mark = name.rfind(kMark);
    if (mark == std::string::npos) return std::nullopt;
    std::uint32_t rank = 0;
    const auto [rest, problem] = std::from_chars(&name[mark + kMark.size()], name.data() + name.size(), rank);
    if (problem != std::errc() || (*rest != '\0' && *rest != '.')) return std::nullopt;
    return RankName{name.substr(0, mark), rank, rest};
}

struct Candidate {
    fs::path file;
    RunInfo info;
    double ended_at = 0;
};

std::vector<Candidate> candidates_beside(const fs::path& path, const RankName& like) {
    std::vector<Candidate> candidates;
    std::error_code problem;
    for (fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", problem);
         !problem && entry != fs::directory_iterator(); entry.increment(problem)) {
        const std::optional<RankName> name = rank_name_of(entry->path());
        if (!name || name->stem != like.stem || name->extension != like.extension) continue;
        try {
            const SessionReader session(entry->path());
            const RunInfo info = session.info();
            if (info.rank != name->rank || info.rank >= info.world_size) continue;
            candidates.push_back({path.parent_path() / entry->path().filename(), info,
                                  info.started_at + info.setup_seconds + session.state().elapsed_s});
        } catch (const Error&) {
            // Its rank then counts as missing.
            continue;
        }
    }
    return candidates;
}

bool are_of_one_job(const Candidate& a, const Candidate& b) {
    constexpr double kLongestGapSeconds = 600;
    if (a.info.world_size != b.info.world_size || a.info.job_id != b.info.job_id) return false;
    if (!a.info.job_id.empty()) return true;
    // Only the times of one host can be compared.
    const double gap = std::max(a.info.started_at - b.ended_at, b.info.started_at - a.ended_at);
    return a.info.host != b.info.host || gap < kLongestGapSeconds;
}

}  // namespace

std::vector<fs::path> rank_sessions(const fs::path& path) {
    const std::optional<RankName> given = rank_name_of(path);
    if (std::error_code unknown; !given && fs::exists(path, unknown)) return {path};
    std::vector<Candidate> candidates =
        candidates_beside(path, given.value_or(RankName{path.stem(), 0, path.extension()}));
    const auto anchor = given ? std::ranges::find(candidates, path.filename(),
                                                  [](const Candidate& each) { return each.file.filename(); })
                              : std::ranges::max_element(candidates, {}, [](const Candidate& each) {
                                    return each.info.started_at;
                                });
    if (anchor == candidates.end()) return {path};

    std::erase_if(candidates, [own = *anchor](const Candidate& each) { return !are_of_one_job(each, own); });
    std::ranges::sort(candidates, {}, [](const Candidate& each) { return each.info.rank; });
    std::vector<fs::path> files;
    files.reserve(candidates.size());
    for (Candidate& each : candidates) files.push_back(std::move(each.file));
    return files;
}

}  // namespace feedscope

#include "feedscope/trace/identity.h"

#include <algorithm>
#include <unordered_map>

namespace feedscope {
namespace {

struct IdentityIndex {
    std::unordered_map<std::uint64_t, const SampleIdentity*> firsts;
    std::int64_t repeats = 0;

    IdentityIndex(std::span<const SampleIdentity> samples, std::uint64_t SampleIdentity::*hash) {
        for (const SampleIdentity& each : samples) {
            if (each.*hash != 0 && !firsts.try_emplace(each.*hash, &each).second) ++repeats;
        }
    }
};

struct Matches {
    Sharing sharing;
    std::int64_t repeats_within = 0;
    std::int64_t with_contents = 0;
    std::int64_t with_equal_contents = 0;
};

Matches matches_by(std::uint64_t SampleIdentity::*hash, std::span<const SampleIdentity> first,
                   std::span<const SampleIdentity> second) {
    const IdentityIndex ours(first, hash);
    const IdentityIndex theirs(second, hash);
    Matches matches{{.compared = ours.firsts.empty() ? 0 : std::ssize(theirs.firsts)},
                    ours.repeats + theirs.repeats};
    for (const auto& [value, other] : theirs.firsts) {
        const auto found = ours.firsts.find(value);
        if (found == ours.firsts.end()) continue;
        matches.sharing.pairs.emplace_back(found->second->sample, other->sample);
        if (found->second->content == 0 || other->content == 0) continue;
        ++matches.with_contents;
        matches.with_equal_contents += found->second->content == other->content ? 1 : 0;
    }
    std::ranges::sort(matches.sharing.pairs);
    return matches;
}

}  // namespace

Sharing shared_samples(std::span<const SampleIdentity> first, std::span<const SampleIdentity> second,
                       bool names_are_sure) {
    constexpr std::int64_t kFewestEqual = 8;
    constexpr std::int64_t kTimesTheRepeats = 4;
    Matches named = matches_by(&SampleIdentity::name, first, second);
    const bool share_names = !named.sharing.pairs.empty();
    if (share_names && (names_are_sure || 2 * named.with_equal_contents > named.with_contents))
        return named.sharing;

    Matches alike = matches_by(&SampleIdentity::content, first, second);
    alike.sharing.basis = Sharing::Basis::Content;
    if (std::ssize(alike.sharing.pairs) >= kTimesTheRepeats * alike.repeats_within + kFewestEqual)
        return alike.sharing;
    if (share_names && named.with_contents == 0) named.sharing.basis = Sharing::Basis::Doubt;
    if (named.sharing.compared > 0 && named.with_contents == 0) return named.sharing;
    alike.sharing.pairs.clear();
    return alike.sharing;
}

}  // namespace feedscope

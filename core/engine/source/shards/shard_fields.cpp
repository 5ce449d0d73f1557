#include "feedscope/source/shards/shard_fields.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "feedscope/base/text.h"

namespace feedscope {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kMostExamples = 32;

struct Tally {
    std::int64_t samples = 0;
    std::vector<std::int64_t> examples;
};

void name_the_image(std::vector<NamedMember>& members) {
    NamedMember* image = nullptr;
    const auto rank = [](const NamedMember& each) {
        return std::pair(!each.field.starts_with('j'), each.field);
    };
    for (NamedMember& each : members) {
        if (each.kind != MemberKind::Picture ||
            each.field.substr(0, each.field.find('?')).find('.') != std::string::npos)
            continue;
        if (image == nullptr || rank(each) < rank(*image)) image = &each;
    }
    if (image != nullptr) image->field = "image";
}

// Samples with the same extensions have the same fields, so names are worked out once for all of them.
std::map<std::vector<std::uint32_t>, Tally> tally_by_extensions(const ShardIndex& index) {
    std::map<std::vector<std::uint32_t>, Tally> tallies;
    std::vector<std::uint32_t> extensions;
    for (std::int64_t sample = 0; sample < index.size(); ++sample) {
        extensions.clear();
        for (const ShardIndex::Member& member : index.members_of(sample))
            extensions.push_back(member.extension);
        Tally& tally = tallies[extensions];
        if (tally.samples++ < std::int64_t{kMostExamples}) tally.examples.push_back(sample);
    }
    return tallies;
}

Names unread_extensions(const ShardIndex& index, const std::vector<std::int64_t>& samples,
                        const Names& fields, std::span<const std::string> wanted) {
    std::set<std::string> unread;
    for (const std::int64_t sample : samples) {
        for (const ShardIndex::Member& member : index.members_of(sample)) {
            if (index.extension_of(member).kind >= MemberKind::Label)
                unread.insert(index.extension_of(member).text);
        }
        for (const NamedMember& named : named_members(index, sample, wanted)) {
            if (std::find(fields.begin(), fields.end(), named.field) == fields.end())
                unread.insert(index.extension_of(*named.member).text);
        }
    }
    return {unread.begin(), unread.end()};
}

}  // namespace

std::vector<NamedMember> named_members(const ShardIndex& index, std::int64_t sample,
                                       std::span<const std::string> wanted) {
    std::vector<NamedMember> members;
    for (const ShardIndex::Member& member : index.members_of(sample)) {
        const auto& [text, kind] = index.extension_of(member);
        if (kind >= MemberKind::Label ||
            (!wanted.empty() && std::ranges::count(wanted, lower_case(text), lower_case) == 0))
            continue;
        members.push_back({kind == MemberKind::Mask ? "mask" : lower_case(text), kind, &member});
    }
    name_the_image(members);
    const auto rank = [](const NamedMember& each) {
        return std::tuple(each.field != "image", std::string_view(each.field));
    };
    std::sort(members.begin(), members.end(),
              [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    return members;
}

UsualFields usual_fields(const ShardIndex& index, std::span<const std::string> wanted) {
    std::map<Names, Tally> tallies;
    std::vector<std::int64_t> one_of_each;
    for (const auto& [extensions, alike] : tally_by_extensions(index)) {
        one_of_each.push_back(alike.examples.front());
        Names fields;
        for (NamedMember& named : named_members(index, alike.examples.front(), wanted))
            fields.push_back(std::move(named.field));
        if (fields.empty()) continue;
        Tally& tally = tallies[fields];
        tally.samples += alike.samples;
        tally.examples.insert(tally.examples.end(), alike.examples.begin(), alike.examples.end());
    }
    if (tallies.empty()) return {.unread = unread_extensions(index, one_of_each, {}, wanted)};

    const auto rank = [](const auto& each) {
        return std::tuple(each.second.samples, each.first.front() == "image", each.first.size());
    };
    auto& [fields, usual] = *std::max_element(
        tallies.begin(), tallies.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    std::sort(usual.examples.begin(), usual.examples.end());
    usual.examples.resize(std::min(usual.examples.size(), kMostExamples));
    return {usual.examples, unread_extensions(index, one_of_each, fields, wanted)};
}

}  // namespace feedscope

#include "feedscope/session/packing.h"

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

constexpr std::size_t kLongestVarint = 10;
constexpr Nanoseconds kMicrosecond = 1000;

class Packer {
public:
    explicit Packer(std::size_t most_numbers)
        : bytes_(most_numbers * kLongestVarint, '\0'), end_(bytes_.data()) {}

    void put(std::uint64_t number) {
        for (; number >= 0x80; number >>= 7) *end_++ = static_cast<char>(number | 0x80);
        *end_++ = static_cast<char>(number);
    }
    std::string packed() const { return bytes_.substr(0, end_ - bytes_.data()); }

private:
    std::string bytes_;
    char* end_;
};

[[noreturn]] void refuse() {
    throw SessionError("a step's details are damaged");
}

// At most 56 bits, so that what is computed from it cannot overflow unnoticed.
std::int64_t take(std::string_view& bytes) {
    std::int64_t number = 0;
    for (int shift = 0; shift < 56 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        number |= static_cast<std::int64_t>(byte & 0x7F) << shift;
        if (byte < 0x80) return number;
    }
    refuse();
}

Nanoseconds take_time(std::string_view& bytes) {
    const std::int64_t microseconds = take(bytes);
    if (microseconds >> 50 != 0) refuse();
    return microseconds * kMicrosecond;
}

}  // namespace

std::string pack_picks(std::span<const PickTrace> picks) {
    Packer packer(picks.size() * 5);
    for (const PickTrace& pick : picks) {
        packer.put(pick.sample);
        packer.put(pick.repeat << 5 | static_cast<int>(pick.miss) << 2 | static_cast<int>(pick.served));
        if (pick.served >= Tier::Disk) packer.put(pick.bytes);
        if (pick.served != Tier::Source) continue;
        packer.put(pick.read_us);
        packer.put(pick.decode_us);
    }
    return packer.packed();
}

std::vector<PickTrace> unpack_picks(std::string_view bytes) {
    std::vector<PickTrace> picks;
    while (!bytes.empty()) {
        PickTrace& pick = picks.emplace_back();
        pick.sample = take(bytes);
        const std::int64_t mixed = take(bytes);
        pick.repeat = static_cast<std::int32_t>(mixed >> 5);
        pick.miss = static_cast<MissReason>(mixed >> 2 & 7);
        pick.served = static_cast<Tier>(mixed & 3);
        if (pick.miss > MissReason::TierOff) refuse();
        if (pick.served >= Tier::Disk) pick.bytes = static_cast<std::uint32_t>(take(bytes));
        if (pick.served != Tier::Source) continue;
        pick.read_us = static_cast<std::uint32_t>(take(bytes));
        pick.decode_us = static_cast<std::uint32_t>(take(bytes));
    }
    return picks;
}

std::string pack_spans(std::span<const Span> spans) {
    Packer packer(spans.size() * (4 + kStages.size()));
    for (const Span& span : spans) {
        packer.put(span.worker - Span::kCopyStream);
        packer.put(span.rows);
        packer.put(span.start / kMicrosecond);
        packer.put((span.end - span.start) / kMicrosecond);
        for (const Stage stage : kStages) packer.put(span.work[stage] / kMicrosecond);
    }
    return packer.packed();
}

std::vector<Span> unpack_spans(std::string_view bytes) {
    std::vector<Span> spans;
    while (!bytes.empty()) {
        Span& span = spans.emplace_back();
        span.worker = static_cast<std::int32_t>(take(bytes) + Span::kCopyStream);
        span.rows = static_cast<std::int32_t>(take(bytes));
        span.start = take_time(bytes);
        span.end = span.start + take_time(bytes);
        for (const Stage stage : kStages) span.work[stage] = take_time(bytes);
    }
    return spans;
}

std::string pack_moves(std::span<const Move> moves) {
    Packer packer(moves.size());
    for (const Move& move : moves) packer.put(move.sample << 2 | static_cast<int>(move.to));
    return packer.packed();
}

std::vector<Move> unpack_moves(std::string_view bytes) {
    std::vector<Move> moves;
    while (!bytes.empty()) {
        const std::int64_t mixed = take(bytes);
        moves.push_back({mixed >> 2, static_cast<Tier>(mixed & 3)});
    }
    return moves;
}

}  // namespace feedscope

#include "feedscope/pages/timeline/timeline_step.h"

#include <algorithm>

namespace feedscope {
namespace {

bool is_only(Stage stage, const Span& span) {
    return span.work.sum() == span.work[stage];
}

// Leaving out the spans that may only have read headers.
std::int64_t rows_filled_by(std::span<const Span> spans) {
    std::int64_t rows = 0;
    for (const Span& span : spans) {
        if (span.worker != Span::kCopyStream && !is_only(Stage::Read, span)) rows += span.rows;
    }
    return rows;
}

// Returns how many spans come before those that finish the batch as a whole.
std::size_t name_finishers(std::span<const Span> spans, std::int64_t picks, std::vector<SpanRole>& roles) {
    std::size_t left = spans.size();
    while (left > 0 && spans[left - 1].worker == Span::kCopyStream)
        roles[--left].kind = SpanRole::Kind::Transform;
    if (left < spans.size()) {
        roles[left].kind = SpanRole::Kind::Transfer;
    } else if (left > 1 && spans.back().rows == picks && is_only(Stage::Transform, spans.back()) &&
               rows_filled_by(spans.first(left - 1)) >= picks) {
        roles[--left].kind = SpanRole::Kind::Transform;
    }
    return left;
}

}  // namespace

StepTimes::StepTimes(const StepRecord& step, double loop_free_at)
    : requested(step.requested_s),
      ready(requested + step.latency_ms / 1000),
      delivered(std::max(ready, step.start_s + step.wait_ms / 1000)),
      asked(std::max(step.start_s, loop_free_at)),
      fed(asked + step.wait_ms / 1000),
      ended(fed + step.compute_ms / 1000) {}

std::vector<SpanRole> roles_of(std::span<const Span> spans, const StepRecord& step, const RunInfo& info) {
    std::vector<SpanRole> roles(spans.size());
    const std::int64_t picks = step.served.sum();
    std::size_t left = name_finishers(spans, picks, roles);
    for (std::int64_t rows = 0; left > 0 && rows < picks;) rows += spans[--left].rows;

    // Any rows still unaccounted for were loaded ahead of the first step, or else skipped.
    const std::int64_t more_rows = rows_filled_by(spans.first(left));
    const bool loads = step.step == 0 && !info.is_uncounted() && more_rows > 0 &&
                       more_rows >= std::min(info.samples, info.batch_size);
    for (bool loading = false; left-- > 0;) {
        const bool reads_headers = is_only(Stage::Read, spans[left]);
        loading |= loads && !reads_headers;
        roles[left].kind = loading         ? SpanRole::Kind::Load
                           : reads_headers ? SpanRole::Kind::Headers
                                           : SpanRole::Kind::Part;
    }

    EnumArray<SpanRole::Kind, std::int32_t, 5> counts;
    for (std::size_t i = 0; i < roles.size(); ++i) {
        roles[i].number = ++counts[roles[i].kind];
        roles[i].rows = spans[i].rows;
    }
    for (SpanRole& role : roles) role.of = counts[role.kind];
    return roles;
}

std::vector<std::span<const PickTrace>> picks_by_span(std::span<const SpanRole> roles,
                                                      std::span<const PickTrace> picks) {
    std::vector<std::span<const PickTrace>> shares(roles.size());
    for (std::size_t i = 0; i < roles.size(); ++i) {
        if (roles[i].kind != SpanRole::Kind::Part) continue;
        const auto rows = static_cast<std::size_t>(roles[i].rows);
        if (rows > picks.size()) return decltype(shares)(roles.size());
        shares[i] = picks.first(rows);
        picks = picks.subspan(rows);
    }
    return shares;
}

}  // namespace feedscope

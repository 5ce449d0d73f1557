#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedscope/trace/batch_trace.h"

// A step's picks, spans and moves as runs of varints, laid out in docs/sessions.md.
// Unpacking throws SessionError for bytes that packing cannot have made.
namespace feedscope {

std::string pack_picks(std::span<const PickTrace> picks);
std::vector<PickTrace> unpack_picks(std::string_view bytes);

// Times are kept to the microsecond, and are not negative.
std::string pack_spans(std::span<const Span> spans);
std::vector<Span> unpack_spans(std::string_view bytes);

std::string pack_moves(std::span<const Move> moves);
std::vector<Move> unpack_moves(std::string_view bytes);

}  // namespace feedscope

#pragma once
#include <optional>
#include <span>
#include <vector>

#include "feedscope/chart/listing.h"
#include "feedscope/session/session_reader.h"

// What was in a watched loader's batches: each field's values, and the tokens.
namespace feedscope {

struct FieldFigures {
    FieldValues run;
    std::vector<FieldValues> epochs;  // in order; there is at least one
};

struct TokenFigures {
    TokenCounts counts;
    std::optional<double> per_s;  // without padding, as far as that is known
    std::optional<double> padding_share;
    std::optional<double> target_share;
};

struct BatchValues {
    std::vector<FieldFigures> fields;    // in the batch's order
    std::optional<TokenFigures> tokens;  // of the run
    std::vector<TokenFigures> tokens_by_epoch;
};

// As if the values of both had been measured together.
void merge(FieldValues& values, const FieldValues& later);

BatchValues batch_values(const SessionReader& session, std::span<const EpochRecord> epochs);

// "-2.12 to 2.64"; whole numbers have no decimals.
std::string range_of(const FieldValues& values);

// These have no rows if there is nothing to show.
Listing fields_listing(const BatchValues& values);
Listing tokens_listing(const BatchValues& values);
// Both in two columns, with links to the whole.
Listing brief_values_listing(const BatchValues& values);

}  // namespace feedscope

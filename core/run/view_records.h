#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "feedscope/loader/recipe.h"
#include "feedscope/trace/records.h"

// What a session keeps of the rows that the model saw.
namespace feedscope {

std::uint32_t checksum_of(std::span<const std::byte> row);

// Completes each record from its row of the main field; `rows` is host memory.
void add_thumbnails(std::vector<ViewRecord>& views, const Recipe& recipe, const std::byte* rows);

// Attaches one row of a field as evidence.
void add_evidence(Violation& violation, const Recipe::Output& field, const std::byte* row);

}  // namespace feedscope

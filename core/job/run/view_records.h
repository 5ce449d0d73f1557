#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "feedscope/block/strided_array.h"
#include "feedscope/trace/records.h"

// What a session keeps of the rows that the model saw.
namespace feedscope {

class Chain;
class ArrayLoader;

// `so_far` is the checksum of any bytes that go before.
std::uint32_t checksum_of(std::span<const std::byte> row, std::uint32_t so_far = 0);

// Gives each record the checksum and the thumbnail of its row; `rows` is host memory. `transforms` is null
// for rows that the built-in transforms did not make, or not alone.
void add_thumbnails(std::vector<ViewRecord>& views, const Chain* transforms, const ArrayType& row,
                    const std::byte* rows);
// As a violation's thumbnail.
std::string png_of(const TensorBlock& row);

// Completes each record from its row of the main field, on the host. It uses only what is immutable
// in the loader, so any thread may call it.
void add_thumbnails(std::vector<ViewRecord>& views, const ArrayLoader& loader, const StridedArray& rows);

// Of a pair, it shows the first. A whole batch or a damaged block gets none.
void add_thumbnail(Violation& violation, const TensorBlock& evidence, const ArrayLoader& loader);

}  // namespace feedscope

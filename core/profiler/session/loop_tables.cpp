#include "feedscope/session/loop_tables.h"

#include <algorithm>

#include "feedscope/base/error.h"
#include "feedscope/block/npy_writer.h"

namespace feedscope {

StoredBlock StoredBlock::of(const TensorBlock& block) {
    // NumPy has no bfloat16, so the file calls its bits uint16; the metadata has the truth.
    const Dtype dtype = block.dtype() == Dtype::BFloat16 ? Dtype::UInt16 : block.dtype();
    return {block.cid().to_string(), block.metadata().to_json(),
            npy_bytes({dtype, block.shape()}, block.bytes().data())};
}

TensorBlock StoredBlock::verified() const {
    BlockMetadata described = BlockMetadata::from_json(metadata);
    const auto bytes =
        std::as_bytes(std::span(npy)).last(std::min<std::size_t>(described.type.bytes(), npy.size()));
    TensorBlock block({bytes.begin(), bytes.end()}, std::move(described), Cid::parse(cid));
    if (!block.verify()) throw SessionError("it no longer matches its content id");
    return block;
}

}  // namespace feedscope

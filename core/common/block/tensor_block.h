#pragma once
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedscope/block/cid.h"
#include "feedscope/block/shape.h"

namespace feedscope {

// All of a block but its bytes. Blocks that differ only in this share a content id, so a store keeps it
// beside them.
struct BlockMetadata {
    ArrayType type;
    std::optional<std::string> name;
    std::map<std::string, std::string> attributes;

    // Bytes that are not UTF-8 become U+FFFD.
    std::string to_json() const;
    // Throws DataError.
    static BlockMetadata from_json(std::string_view json);

    bool operator==(const BlockMetadata&) const = default;
};

// Immutable little-endian bytes with a shape and a dtype. Copies share the bytes.
class TensorBlock {
public:
    // Throws LayoutError, with both sizes, unless the bytes are as many as the type takes.
    TensorBlock(std::vector<std::byte> bytes, ArrayType type);
    // A stored block, with the id that it was stored under; verify() says whether that still holds.
    TensorBlock(std::vector<std::byte> bytes, BlockMetadata metadata, const Cid& cid);

    template <class T>
    static TensorBlock from(std::span<const T> values, Shape shape) {
        const std::span<const std::byte> bytes = std::as_bytes(values);
        return {{bytes.begin(), bytes.end()}, {dtype_of<T>(), std::move(shape)}};
    }

    // Throws LayoutError, naming both dtypes, for the wrong T.
    template <class T>
    std::vector<T> to_vector() const {
        require_dtype(dtype_of<T>());
        const T* const first = reinterpret_cast<const T*>(bytes_->data());
        // With braces, two pointers would be the elements of a vector<bool>.
        std::vector<T> values(first, first + shape().element_count());
        return values;
    }

    std::span<const std::byte> bytes() const noexcept { return *bytes_; }
    const BlockMetadata& metadata() const noexcept { return metadata_; }
    const Shape& shape() const noexcept { return metadata_.type.shape; }
    Dtype dtype() const noexcept { return metadata_.type.dtype; }

    // Of the bytes alone.
    const Cid& cid() const noexcept { return cid_; }
    // Hashes the bytes again.
    bool verify() const { return Cid::of(bytes()) == cid_; }

    // Each keeps the bytes, the id and the rest of the metadata. reshape throws LayoutError for another
    // element count.
    TensorBlock reshape(Shape shape) const;
    TensorBlock with_name(std::string name) const;
    TensorBlock with_attribute(const std::string& key, std::string value) const;

private:
    void require_dtype(Dtype wanted) const;

    std::shared_ptr<const std::vector<std::byte>> bytes_;
    BlockMetadata metadata_;
    Cid cid_;
};

}  // namespace feedscope

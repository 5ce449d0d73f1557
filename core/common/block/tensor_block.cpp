#include "feedscope/block/tensor_block.h"

#include <fmt/format.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "feedscope/base/error.h"

namespace feedscope {

static_assert(std::endian::native == std::endian::little, "a block's bytes are used as they lie");

std::string BlockMetadata::to_json() const {
    nlohmann::json json{
        {"dtype", name_of(type.dtype)}, {"shape", type.shape.dims()}, {"attributes", attributes}};
    if (name) json["name"] = *name;
    return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

BlockMetadata BlockMetadata::from_json(std::string_view json) {
    constexpr const char* kOrigin = "a block's metadata";
    try {
        const auto parsed = nlohmann::json::parse(json);
        const std::optional<Dtype> dtype = dtype_named(parsed.at("dtype").get<std::string>());
        if (!dtype) throw DataError(kOrigin, "expected a dtype, found " + parsed.at("dtype").dump());
        BlockMetadata metadata{{*dtype, Shape(parsed.at("shape").get<std::vector<std::int64_t>>())}};
        parsed.at("attributes").get_to(metadata.attributes);
        if (parsed.contains("name")) metadata.name = parsed.at("name").get<std::string>();
        return metadata;
    } catch (const nlohmann::json::exception& error) {
        throw DataError(kOrigin, error.what());
    } catch (const ConfigError& error) {
        throw DataError(kOrigin, error.what());
    }
}

TensorBlock::TensorBlock(std::vector<std::byte> bytes, ArrayType type)
    : TensorBlock(std::move(bytes), {std::move(type)}, {}) {
    cid_ = Cid::of(*bytes_);
}

TensorBlock::TensorBlock(std::vector<std::byte> bytes, BlockMetadata metadata, const Cid& cid)
    : bytes_(std::make_shared<const std::vector<std::byte>>(std::move(bytes))),
      metadata_(std::move(metadata)),
      cid_(cid) {
    if (std::ssize(*bytes_) != metadata_.type.bytes()) {
        throw LayoutError(fmt::format("expected {} bytes for a block of {}, found {}", metadata_.type.bytes(),
                                      metadata_.type.to_string(), bytes_->size()));
    }
}

TensorBlock TensorBlock::reshape(Shape shape) const {
    if (shape.element_count() != this->shape().element_count()) {
        throw LayoutError(fmt::format("cannot reshape {} ({} elements) to {} ({})", this->shape().to_string(),
                                      this->shape().element_count(), shape.to_string(),
                                      shape.element_count()));
    }
    TensorBlock block = *this;
    block.metadata_.type.shape = std::move(shape);
    return block;
}

TensorBlock TensorBlock::with_name(std::string name) const {
    TensorBlock block = *this;
    block.metadata_.name = std::move(name);
    return block;
}

TensorBlock TensorBlock::with_attribute(const std::string& key, std::string value) const {
    TensorBlock block = *this;
    block.metadata_.attributes[key] = std::move(value);
    return block;
}

void TensorBlock::require_dtype(Dtype wanted) const {
    if (wanted != dtype())
        throw LayoutError(fmt::format("expected a block of {}, found {}", name_of(wanted), name_of(dtype())));
}

}  // namespace feedscope

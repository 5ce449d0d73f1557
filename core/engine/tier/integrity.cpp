#include "feedscope/tier/integrity.h"

#include <fmt/format.h>

namespace feedscope {

std::optional<Violation> check_integrity(std::span<const std::byte> bytes, const Cid& cid, const PickKey& key,
                                         const SampleReader& source) {
    const ArrayType type{Dtype::UInt8, {std::ssize(bytes)}};
    if (TensorBlock({bytes.begin(), bytes.end()}, {type}, cid).verify()) return std::nullopt;
    return Violation{
        .guard = "integrity",
        .context = "stage",
        .message = fmt::format(
            "The cached block {} no longer matches its content id; it is read from the source again",
            cid.to_string()),
        .key = key,
        .origin = source.origin(key.sample),
        .evidence = TensorBlock({bytes.begin(), bytes.end()}, type)
                        .with_name("the damaged block")
                        .with_attribute("expected_cid", cid.to_string())};
}

}  // namespace feedscope

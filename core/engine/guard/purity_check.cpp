#include "feedscope/guard/purity_check.h"

#include <fmt/format.h>

#include "feedscope/guard/divergence_guard.h"

namespace feedscope {

std::optional<Violation> check_purity(const SampleReader& source, const PickKey& key, SampleAsRead answer,
                                      SampleAsRead again) {
    const SampleLayout& layout = source.layout();
    for (std::size_t position = 0; position < layout.fields.size(); ++position) {
        const Field& field = layout.fields[position];
        const ArrayView first{field.type_at(answer.extent),
                              answer.bytes + layout.offset_of(position, answer.extent)};
        const ArrayView second{field.type_at(again.extent),
                               again.bytes + layout.offset_of(position, again.extent)};
        const std::optional<Divergence> divergence = difference(first, second);
        if (!divergence) continue;
        Violation violation = impurity(fmt::format("field {} is {}", field.name, divergence->description));
        violation.key = key;
        violation.origin = source.origin(key.sample);
        violation.field = field.name;
        add_pair(violation, *divergence, first, second, "first read, second read");
        return violation;
    }
    return std::nullopt;
}

}  // namespace feedscope

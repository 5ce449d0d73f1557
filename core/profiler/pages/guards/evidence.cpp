#include "feedscope/pages/guards/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "feedscope/base/units.h"
#include "feedscope/block/value_at.h"

namespace feedscope {
namespace {

constexpr std::size_t kDifference = 2;
// A table view's headers cost time and memory for each line and column.
constexpr std::int64_t kMostLines = 200'000;
constexpr std::int64_t kMostColumns = 8192;

using Rgb = std::array<std::uint8_t, 3>;

std::int64_t side_of_square(std::int64_t count) {
    return std::max<std::int64_t>(std::llround(std::ceil(std::sqrt(static_cast<double>(count)))), 1);
}

std::vector<std::int64_t> indices_of(const Shape& shape, std::int64_t element) {
    std::vector<std::int64_t> indices(shape.rank());
    for (std::size_t axis = shape.rank(); axis-- > 0; element /= shape[axis])
        indices[axis] = element % shape[axis];
    return indices;
}

}  // namespace

// Of the finite values.
struct Evidence::Range {
    long double low = INFINITY;
    long double high = -INFINITY;

    double share(long double value) const {
        return high > low ? static_cast<double>(std::clamp((value - low) / (high - low), 0.0L, 1.0L)) : 0.5;
    }
    std::string to_string() const {
        return low > high ? "no finite value" : fmt::format("{:.3g} to {:.3g}", low, high);
    }
};

// A BMP file of 24 bits a pixel, from the top down.
class Evidence::Raster {
public:
    Raster(std::int64_t columns, std::int64_t lines) : width(columns), height(lines), file_("BM") {
        const std::int64_t size = kHeaderBytes + stride() * height;
        for (const std::int64_t word :
             std::array<std::int64_t, 7>{size, 0, kHeaderBytes, 40, width, -height, 24 << 16 | 1}) {
            for (const int shift : {0, 8, 16, 24}) file_ += static_cast<char>(word >> shift);
        }
        file_.resize(size);
    }

    void set(std::int64_t x, std::int64_t y, const Rgb& colour) {
        std::copy(colour.rbegin(), colour.rend(), file_.begin() + kHeaderBytes + y * stride() + x * 3);
    }
    const std::string& file() const { return file_; }

    const std::int64_t width;
    const std::int64_t height;

private:
    static constexpr std::int64_t kHeaderBytes = 54;
    std::int64_t stride() const { return round_up(width * 3, 4); }

    std::string file_;
};

Evidence::Evidence(const Violation& violation, TensorBlock block, double tolerance)
    : block_(std::move(block)), type_(block_.metadata().type) {
    const BlockMetadata& metadata = block_.metadata();
    const auto pair = metadata.attributes.find(Violation::kPair);
    if (pair != metadata.attributes.end() && !type_.shape.is_scalar() && type_.shape[0] == 2) {
        const std::string& names = pair->second;
        const std::size_t comma = names.find(", ");
        layers_ = {names.substr(0, comma), comma == std::string::npos ? names : names.substr(comma + 2),
                   "difference"};
        type_.shape = Shape(std::vector(block_.shape().dims().begin() + 1, block_.shape().dims().end()));
    } else {
        layers_ = {metadata.name.value_or(violation.field)};
    }
    arrange();
    find_faults(violation, violation.guard == name_of(Guard::Divergence) ? tolerance : 0);
}

void Evidence::arrange() {
    const Shape& shape = type_.shape;
    const std::size_t rank = shape.rank();
    columns_ = rank >= 2 ? shape[rank - 1] : 0;
    is_wrapped_ = columns_ < 2 || columns_ > kMostColumns || count() == 0 || count() / columns_ > kMostLines;
    if (is_wrapped_) {
        columns_ = std::clamp<std::int64_t>(count(), 1, round_up(side_of_square(count()), 10));
        mosaic_ = {.tile_width = columns_,
                   .tile_height = std::max<std::int64_t>(divide_up(count(), columns_), 1)};
        return;
    }
    mosaic_ = {rank >= 3 && shape[rank - 3] == 3 ? 3 : 1, columns_, shape[rank - 2]};
    const std::int64_t tiles = count() / mosaic_.channels / mosaic_.plane();
    mosaic_.across = side_of_square(tiles);
    mosaic_.down = divide_up(tiles, mosaic_.across);
}

void Evidence::find_faults(const Violation& violation, double tolerance) {
    if (violation.element && *violation.element >= 0 && *violation.element < count())
        culprit_ = violation.element;
    bad_.resize(count());
    const auto find = [&](std::string fault, auto is_at_fault) {
        fault_ = std::move(fault);
        for (std::int64_t element = 0; element < count(); ++element) {
            if (!is_at_fault(element)) continue;
            bad_[element] = true;
            ++bad_count_;
            culprit_ = culprit_.value_or(element);
        }
    };
    if (is_pair()) {
        find(tolerance > 0 ? fmt::format("off by over {:g}", tolerance) : "different",
             [&](std::int64_t element) { return !(std::abs(value(kDifference, element)) <= tolerance); });
    } else if (violation.guard == name_of(Guard::Finite)) {
        find("not finite", [&](std::int64_t element) { return !std::isfinite(value(0, element)); });
    } else if (violation.guard == name_of(Guard::Labels) && culprit_) {
        // A session does not hold the model's range, so only the class that was named is known to be bad.
        const long double bad_class = value(0, *culprit_);
        find("of class " + text(0, *culprit_),
             [&](std::int64_t element) { return value(0, element) == bad_class; });
    } else if (violation.guard == name_of(Guard::Labels)) {
        find("ignored", [](std::int64_t /*element*/) { return true; });
    }
}

long double Evidence::value(std::size_t layer, std::int64_t element) const {
    const auto stored = [&](std::size_t answer) {
        return value_at<long double>(type_.dtype, block_.bytes().data() + answer * type_.bytes(), element);
    };
    if (layer != kDifference) return stored(layer);
    const long double first = stored(0);
    const long double second = stored(1);
    return first == second || (std::isnan(first) && std::isnan(second)) ? 0 : second - first;
}

std::int64_t Evidence::next_bad(std::int64_t element, int direction) const {
    do {
        element += direction;
        if (element < 0 || element >= count()) element = direction > 0 ? 0 : count() - 1;
    } while (!bad_[element]);
    return element;
}

std::string Evidence::summary() const {
    if (fault_.empty()) return type_.to_string();
    return fmt::format("{} · {} of {} {}", type_.to_string(), format_count(static_cast<double>(bad_count_)),
                       format_count(static_cast<double>(count())), fault_);
}

std::string Evidence::line_label(std::int64_t line) const {
    if (is_wrapped_) return std::to_string(line * columns_);
    std::vector<std::int64_t> indices = indices_of(type_.shape, line * columns_);
    indices.pop_back();
    return fmt::to_string(fmt::join(indices, ", "));
}

std::string Evidence::spell(std::size_t layer, std::int64_t element, int digits) const {
    const long double number = value(layer, element);
    if (!std::isfinite(number)) return format_figure(static_cast<double>(number));
    return is_floating(type_.dtype) ? fmt::format("{:.{}g}", number, digits) : fmt::format("{:.0f}", number);
}

std::string Evidence::text(std::size_t layer, std::int64_t element) const {
    return spell(layer, element, 4);
}

std::string Evidence::describe(std::int64_t element) const {
    const int digits = type_.dtype == Dtype::Float64 ? 17 : 9;
    const std::string position =
        type_.shape.is_scalar() ? "" : fmt::format("[{}]", fmt::join(indices_of(type_.shape, element), ", "));
    if (!is_pair()) return fmt::format("{}{} is {}", layers_[0], position, spell(0, element, digits));
    return fmt::format("{} {} against {}", position, spell(0, element, digits), spell(1, element, digits));
}

Evidence::Spot Evidence::spot_of(std::int64_t element) const {
    const std::int64_t tile = element / mosaic_.plane() / mosaic_.channels;
    const std::int64_t within = element % mosaic_.plane();
    const std::int64_t x = tile % mosaic_.across * mosaic_.tile_width + within % mosaic_.tile_width;
    const std::int64_t y = tile / mosaic_.across * mosaic_.tile_height + within / mosaic_.tile_width;
    return {(static_cast<double>(x) + 0.5) / static_cast<double>(mosaic_.width()),
            (static_cast<double>(y) + 0.5) / static_cast<double>(mosaic_.height())};
}

std::optional<std::int64_t> Evidence::element_under(const Spot& spot) const {
    if (spot.x < 0 || spot.x >= 1 || spot.y < 0 || spot.y >= 1) return std::nullopt;
    const auto x = static_cast<std::int64_t>(spot.x * static_cast<double>(mosaic_.width()));
    const auto y = static_cast<std::int64_t>(spot.y * static_cast<double>(mosaic_.height()));
    const std::int64_t tile = y / mosaic_.tile_height * mosaic_.across + x / mosaic_.tile_width;
    const std::int64_t first = tile * mosaic_.channels * mosaic_.plane() +
                               y % mosaic_.tile_height * mosaic_.tile_width + x % mosaic_.tile_width;
    if (first >= count()) return std::nullopt;
    for (std::int64_t channel = 0; channel < mosaic_.channels; ++channel) {
        if (bad_[first + channel * mosaic_.plane()]) return first + channel * mosaic_.plane();
    }
    return first;
}

Evidence::Range Evidence::range_of(std::size_t first_layer, std::size_t last_layer) const {
    Range range;
    for (std::size_t layer = first_layer; layer <= last_layer; ++layer) {
        for (std::int64_t element = 0; element < count(); ++element) {
            const long double number =
                layer == kDifference ? std::abs(value(layer, element)) : value(layer, element);
            if (std::isfinite(number)) range = {std::min(range.low, number), std::max(range.high, number)};
        }
    }
    return range;
}

void Evidence::shade(Raster& raster, std::size_t layer, const Range& range) const {
    const auto middle = [](std::int64_t pixel, std::int64_t of) {
        return (static_cast<double>(pixel) + 0.5) / static_cast<double>(of);
    };
    for (std::int64_t y = 0; y < raster.height; ++y) {
        for (std::int64_t x = 0; x < raster.width; ++x) {
            const auto element = element_under({middle(x, raster.width), middle(y, raster.height)});
            if (!element) continue;
            const std::int64_t first =
                *element - *element / mosaic_.plane() % mosaic_.channels * mosaic_.plane();
            Rgb colour{};
            for (std::int64_t channel = 0; channel < 3; ++channel) {
                const long double number = value(layer, first + channel % mosaic_.channels * mosaic_.plane());
                if (std::isfinite(number))
                    colour[channel] = static_cast<std::uint8_t>(std::lround(255 * range.share(number)));
            }
            raster.set(x, y, colour);
        }
    }
}

void Evidence::mark_faults(Raster& raster, const Range& differences) const {
    for (std::int64_t element = 0; element < count(); ++element) {
        if (!bad_[element]) continue;
        const long double size = is_pair() ? std::abs(value(kDifference, element)) : NAN;
        const double strength = std::isfinite(size) ? 0.35 + 0.65 * differences.share(size) : 1;
        const Spot spot = spot_of(element);
        raster.set(static_cast<std::int64_t>(spot.x * static_cast<double>(raster.width)),
                   static_cast<std::int64_t>(spot.y * static_cast<double>(raster.height)),
                   {static_cast<std::uint8_t>(std::lround(255 * strength)), 0, 0});
    }
}

std::vector<EvidencePicture> Evidence::pictures(int longest_side) const {
    if (count() < 2) return {};
    const std::int64_t longest = std::max<std::int64_t>({mosaic_.width(), mosaic_.height(), longest_side});
    // Both answers share a scale, or they could not be compared.
    const Range values = range_of(0, is_pair() ? 1 : 0);
    const Range differences = is_pair() ? Range{0, range_of(kDifference, kDifference).high} : Range();
    std::vector<EvidencePicture> pictures;
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
        Raster raster(divide_up(mosaic_.width() * longest_side, longest),
                      divide_up(mosaic_.height() * longest_side, longest));
        if (layer != kDifference) shade(raster, layer, values);
        if (layer + 1 == layers_.size()) mark_faults(raster, differences);
        pictures.push_back(
            {layers_[layer], (layer == kDifference ? differences : values).to_string(), raster.file()});
    }
    return pictures;
}

}  // namespace feedscope

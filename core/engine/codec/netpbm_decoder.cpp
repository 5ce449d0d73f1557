#include <charconv>

#include "feedscope/base/units.h"
#include "feedscope/codec/raster_decoder.h"

namespace feedscope {
namespace {

// PBM, PGM and PPM are plain numbers after a header, so there is nothing for a library to decode. Netpbm's
// own reports errors through a global, which threads cannot share.
class NetpbmDecoder final : public RasterDecoder {
public:
    NetpbmDecoder(std::span<const std::byte> file, const std::string& origin)
        : RasterDecoder("Netpbm", origin),
          rest_(reinterpret_cast<const char*>(file.data()), file.size()),
          kind_(rest_[1] - '1') {
        rest_.remove_prefix(2);
        const std::int64_t width = next_number();
        set_extent(next_number(), width);
        white_ = has_bits() ? 1 : next_number();
        if (white_ < 1 || white_ > 65535) refuse("its largest value is not from 1 to 65535");
        check_left(1);
        rest_.remove_prefix(1);
    }

    bool is_deep() const noexcept override { return white_ > 255; }

private:
    bool has_bits() const noexcept { return kind_ % 3 == 0; }

    void check_left(std::int64_t bytes) const {
        if (std::ssize(rest_) < bytes) refuse("it is cut short");
    }

    std::uint32_t next_number(std::size_t most_digits = std::string_view::npos) {
        for (;; rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()))) {
            rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\v\f"), rest_.size()));
            if (!rest_.starts_with('#')) break;
        }
        check_left(1);
        const std::string_view digits = rest_.substr(0, most_digits);
        std::uint32_t number = 0;
        const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), number);
        if (problem != std::errc()) refuse("expected a number");
        rest_.remove_prefix(end - digits.begin());
        return number;
    }

    Raster read() override {
        Raster raster{.channels = kind_ % 3 == 2 ? 3 : 1, .white = white_};
        const std::int64_t count = area() * raster.channels;
        const std::int64_t width = extent().width;
        const std::int64_t row_bytes = divide_up(width, 8);
        const bool is_text = kind_ < 3;
        check_left(is_text ? count : has_bits() ? row_bytes * extent().height : count * (is_deep() ? 2 : 1));
        const auto byte = [&](std::int64_t at) -> std::uint32_t {
            return static_cast<std::uint8_t>(rest_[at]);
        };
        const auto number_at = [&](std::int64_t i) -> std::uint32_t {
            if (is_text) return has_bits() ? 1 - next_number(1) : next_number();
            if (has_bits()) return ~byte(i / width * row_bytes + i % width / 8) >> (7 - i % width % 8) & 1;
            return is_deep() ? byte(2 * i) << 8 | byte(2 * i + 1) : byte(i);
        };
        raster.numbers.resize(count);
        for (std::int64_t i = 0; i < count; ++i) {
            const std::uint32_t number = number_at(i);
            if (number > white_) refuse("a value is above the largest that its header allows");
            raster.numbers[i] = static_cast<std::uint16_t>(number);
        }
        return raster;
    }

    std::string_view rest_;
    int kind_;  // bits, grey and RGB as text, and then as bytes
    std::int64_t white_ = 0;
};

}  // namespace

std::unique_ptr<PictureDecoder> open_netpbm(std::span<const std::byte> file, const std::string& origin) {
    return std::make_unique<NetpbmDecoder>(file, origin);
}

}  // namespace feedscope

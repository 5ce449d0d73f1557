#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "feedscope/codec/orientation.h"

namespace feedscope {

// One picture file whose header has been read. The file's bytes and its origin must outlive it.
// Every failure is a DataError that names the origin.
class PictureDecoder {
public:
    virtual ~PictureDecoder() = default;

    // As stored, before any turning.
    virtual Extent extent() const noexcept = 0;

    virtual Orientation orientation() const { return {}; }

    // A power of two.
    virtual int largest_reduction() const noexcept { return 1; }

    // Writes red, green and blue planes whose sides are the stored ones over `reduction`, rounded up.
    // Nothing may be called after it.
    virtual void decode(int reduction, std::uint8_t* planes) = 0;

    // The same, but it may leave the planes as they are outside `wanted`, which lies within them.
    virtual void decode_part(int reduction, std::uint8_t* planes, Window /*wanted*/,
                             bool /*is_known_sound*/) {
        decode(reduction, planes);
    }

    // True for more than 8 bits a level. Only then may decode_deep() take the place of decode().
    virtual bool is_deep() const noexcept { return false; }
    virtual void decode_deep(std::uint16_t* /*planes*/) {}

    virtual bool is_lossy() const noexcept { return false; }

    // Where decode() would change the stored numbers, such as a palette's indices, this takes its place:
    // it writes one plane of them, and returns true.
    virtual bool decode_numbers(std::uint8_t* /*plane*/) { return false; }
};

// By the file's content, whatever its name. Refuses a picture of too many pixels.
std::unique_ptr<PictureDecoder> open_picture(std::span<const std::byte> file, const std::string& origin);

// True for the formats that have no decoder too.
bool starts_as_picture(std::span<const std::byte> start);

// Each format has a file that defines one of these, and a line in picture_decoder.cpp.
std::unique_ptr<PictureDecoder> open_avif(std::span<const std::byte> file, const std::string& origin);
std::unique_ptr<PictureDecoder> open_gif(std::span<const std::byte> file, const std::string& origin);
std::unique_ptr<PictureDecoder> open_netpbm(std::span<const std::byte> file, const std::string& origin);
std::unique_ptr<PictureDecoder> open_tiff(std::span<const std::byte> file, const std::string& origin);
std::unique_ptr<PictureDecoder> open_bmp(std::span<const std::byte> file, const std::string& origin);
std::unique_ptr<PictureDecoder> open_jpeg(std::span<const std::byte> file, const std::string& origin);
std::unique_ptr<PictureDecoder> open_png(std::span<const std::byte> file, const std::string& origin);
std::unique_ptr<PictureDecoder> open_webp(std::span<const std::byte> file, const std::string& origin);

}  // namespace feedscope

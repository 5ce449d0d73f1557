#include "feedscope/device/array_copies.h"

#include "feedscope/base/error.h"

namespace feedscope {
namespace {

// Staging memory is lent again as soon as it is released, so it is kept until the device is done with it.
Memory kept_until_copied(const Memory& staging, Device& device) {
    const std::shared_ptr<DeviceEvent> copied = device.mark(Stream::Compute);
    return {staging.get(), [staging, copied](std::byte*) {
                try {
                    copied->wait();
                } catch (const DeviceError&) {
                    // A card that has failed copies nothing more.
                    return;
                }
            }};
}

}  // namespace

StridedArray on_its_way_to_host(const StridedArray& array, Device& device) {
    if (!array.card) return array;
    if (array.type.bytes() == 0) return StridedArray::on_host(array.type);
    const Memory staging = device.allocate_staging(array.spanned_bytes());
    device.copy(staging.get(), array.memory.get(), array.spanned_bytes());
    return {array.type, kept_until_copied(staging, device), array.strides};
}

StridedArray own_copy(const StridedArray& array, Device& device) {
    return array.card ? on_its_way_to_host(array, device) : row_major_copy(array);
}

StridedArray read_on_host(const StridedArray& array, Device& device) {
    if (!array.card || array.type.bytes() == 0) return row_major(on_its_way_to_host(array, device));
    // Ordinary memory, since the pinned pool would keep a block of this size for good.
    const StridedArray copy{array.type, allocate_host(array.spanned_bytes()), array.strides};
    device.copy(copy.memory.get(), array.memory.get(), array.spanned_bytes());
    device.mark(Stream::Compute)->wait();
    return row_major(copy);
}

StridedArray copy_on_device(const StridedArray& array, Device& device) {
    const std::int64_t bytes = array.spanned_bytes();
    StridedArray copy{array.type, device.allocate(bytes, Stream::Compute), array.strides,
                      card_of(device.info())};
    device.hand_over(copy.memory.get(), std::nullopt);
    if (bytes > 0) device.copy(copy.memory.get(), array.memory.get(), bytes);
    return copy;
}

}  // namespace feedscope

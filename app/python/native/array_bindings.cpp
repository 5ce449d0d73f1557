// Arrays pass to and from Python by DLPack, so nothing here knows torch's binary interface.
#include <nanobind/ndarray.h>

#include <atomic>

#include "bindings.h"
#include "feedscope/base/error.h"
#include "feedscope/block/strided_array.h"

namespace feedscope::python {
namespace {

struct Dropped {
    PyObject* object;
    Dropped* next;
};

// It takes no lock, which a fork could leave held.
std::atomic<Dropped*> dropped = nullptr;

// DLPack's DLManagedTensor.
struct ManagedTensor {
    py::dlpack::dltensor tensor;
    void* owner = nullptr;
    void (*release)(ManagedTensor* self) = nullptr;
};

constexpr const char* kUnusedCapsule = "dltensor";

py::dlpack::dtype dlpack_dtype(Dtype dtype) {
    using Code = py::dlpack::dtype_code;
    const Code code = dtype == Dtype::BFloat16 ? Code::Bfloat
                      : is_floating(dtype)     ? Code::Float
                      : dtype == Dtype::Bool   ? Code::Bool
                      : dtype >= Dtype::UInt8  ? Code::UInt
                                               : Code::Int;
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

Dtype dtype_from(py::dlpack::dtype given) {
    for (std::size_t each = 0; each < kDtypeFacts.size(); ++each) {
        if (dlpack_dtype(static_cast<Dtype>(each)) == given) return static_cast<Dtype>(each);
    }
    throw ConfigError("a tensor has a dtype that is not supported");
}

// The capsule stays unused, and so goes on owning the memory.
StridedArray array_from(const py::capsule& capsule, const py::object& original) {
    const py::dlpack::dltensor& given = static_cast<ManagedTensor*>(capsule.data(kUnusedCapsule))->tensor;
    const SharedObject owner = share(py::make_tuple(original, capsule));
    StridedArray array{{dtype_from(given.dtype), Shape(std::vector(given.shape, given.shape + given.ndim))},
                       {owner, static_cast<std::byte*>(given.data) + given.byte_offset}};
    if (given.strides != nullptr) array.strides.assign(given.strides, given.strides + given.ndim);
    if (given.device.device_type == py::device::cuda::value) array.card = given.device.device_id;
    array.original = SharedObject(owner, original.ptr());
    return array;
}

// Whatever takes it releases it without the GIL.
py::object capsule_of(const StridedArray& array) {
    struct Exported {
        ManagedTensor managed;
        std::shared_ptr<std::byte> memory;
        std::vector<std::int64_t> dims, strides;
    };
    auto* const exported = new Exported{{}, array.memory, array.type.shape.dims(), array.all_strides()};
    exported->managed = {
        {array.memory.get(),
         {array.card ? py::device::cuda::value : py::device::cpu::value, array.card.value_or(0)},
         static_cast<std::int32_t>(exported->dims.size()),
         dlpack_dtype(array.type.dtype),
         exported->dims.data(),
         exported->strides.data()},
        exported,
        [](ManagedTensor* self) { delete static_cast<Exported*>(self->owner); }};
    return py::steal(PyCapsule_New(&exported->managed, kUnusedCapsule, [](PyObject* capsule) {
        if (PyCapsule_IsValid(capsule, kUnusedCapsule) == 0) return;
        auto* const unused = static_cast<ManagedTensor*>(PyCapsule_GetPointer(capsule, kUnusedCapsule));
        unused->release(unused);
    }));
}

}  // namespace

SharedObject share(py::object object) {
    release_dropped();
    return {object.release().ptr(), [](PyObject* last) {
                auto* const entry = new Dropped{last, dropped.load()};
                while (!dropped.compare_exchange_weak(entry->next, entry)) {
                }
            }};
}

void release_dropped() {
    for (Dropped* entry = dropped.exchange(nullptr); entry != nullptr;) {
        Py_DECREF(entry->object);
        delete std::exchange(entry, entry->next);
    }
}

void bind_arrays(py::module_& module) {
    py::class_<StridedArray>(module, "Array")
        .def_static("of", array_from, "capsule"_a, "original"_a)
        .def_static("unreadable",
                    [](std::vector<std::int64_t> shape, py::object original) {
                        return StridedArray{.type = {.shape = Shape(std::move(shape))},
                                            .original = share(std::move(original)),
                                            .is_readable = false};
                    })
        .def_ro("card", &StridedArray::card)
        .def("original",
             [](const StridedArray& self) {
                 const auto* const original = std::any_cast<SharedObject>(&self.original);
                 return original != nullptr ? py::borrow(original->get()) : py::none();
             })
        .def("capsule", capsule_of)
        .def("copy", row_major_copy);
}

}  // namespace feedscope::python

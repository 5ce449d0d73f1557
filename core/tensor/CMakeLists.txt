# Without OpenMP, at::parallel_for compiles to a plain loop. The flag, unlike CMake's OpenMP target, names no
# library by path, so it does not compete with the libgomp that LibTorch brings.
feedscope_folder(tensor
    SOURCES mapped_stack.cpp one_thread.cpp tensor_stacker.cpp tensors.cpp torch_framework.cpp
    USES base block device
    PUBLIC feedscope_torch
    PRIVATE -fopenmp)
target_compile_options(feedscope_tensor PRIVATE -fopenmp)

if(FEEDSCOPE_HAS_CUDA)
    target_compile_definitions(feedscope_tensor PRIVATE FEEDSCOPE_HAS_CUDA)
    target_link_libraries(feedscope_tensor PRIVATE feedscope_torch_cuda)
endif()

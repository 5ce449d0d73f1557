feedscope_folder(device SOURCES device_info.cpp host_device.cpp host_memory.cpp USES base augment PRIVATE feedscope_torch)

if(FEEDSCOPE_HAS_CUDA)
    target_sources(feedscope_device PRIVATE cuda_device.cpp cuda_kernels.cu gpu_use.cpp)
    target_compile_definitions(feedscope_device PRIVATE FEEDSCOPE_HAS_CUDA)
    # As on the host, a fused multiply-add would change the bytes.
    target_compile_options(feedscope_device PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
    target_link_libraries(feedscope_device PRIVATE feedscope_torch_cuda ${CMAKE_DL_LIBS})
endif()

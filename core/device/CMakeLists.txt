feedscope_folder(device SOURCES device_info.cpp host_device.cpp host_memory.cpp USES base augment)
if(NOT FEEDSCOPE_HAS_CUDA)
    return()
endif()

# The kernels lie in the library as data for the driver, so nothing of CUDA's is linked.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
    string(REGEX MATCH "^[0-9]+" number ${architecture})
    if(NOT architecture MATCHES "-virtual$")
        list(APPEND targets -gencode=arch=compute_${number},code=sm_${number})
    endif()
    if(NOT architecture MATCHES "-real$")
        list(APPEND targets -gencode=arch=compute_${number},code=compute_${number})
    endif()
endforeach()
# As on the host, a fused multiply-add would change the bytes.
add_custom_command(OUTPUT ${kernels}
    COMMAND ${CMAKE_CUDA_COMPILER} --fatbin -std=c++17 --fmad=false ${targets} -MD -MF ${kernels}.d -o ${kernels}
            "-I$<JOIN:$<TARGET_PROPERTY:feedscope_device,INCLUDE_DIRECTORIES>,;-I>"
            ${CMAKE_CURRENT_SOURCE_DIR}/cuda_kernels.cu
    DEPENDS cuda_kernels.cu DEPFILE ${kernels}.d COMMAND_EXPAND_LISTS VERBATIM)
file(CONFIGURE OUTPUT kernels.s CONTENT [[
.section .rodata
.balign 16
.globl feedscope_cuda_kernels
.hidden feedscope_cuda_kernels
feedscope_cuda_kernels: .incbin "@kernels@"
.section .note.GNU-stack,"",@progbits
]] @ONLY)
set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/kernels.s PROPERTY OBJECT_DEPENDS ${kernels})

target_sources(feedscope_device PRIVATE
    card.cpp card_memory.cpp cuda_device.cpp cuda_driver.cpp gpu_use.cpp pinned_memory.cpp
    ${CMAKE_CURRENT_BINARY_DIR}/kernels.s)
target_compile_definitions(feedscope_device PRIVATE FEEDSCOPE_HAS_CUDA)
target_compile_options(feedscope_device PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${cuda_headers}>")
target_link_libraries(feedscope_device PRIVATE ${CMAKE_DL_LIBS})

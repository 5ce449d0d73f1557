# Decides FEEDSCOPE_HAS_CUDA. The CUDA path needs nvcc to build and only a driver to run, whatever torch is used.

set(FEEDSCOPE_CUDA AUTO CACHE STRING "Build the CUDA path: ON, OFF, or AUTO (wherever it can be built)")

# A card shows through its driver or, without one, on the bus as vendor NVIDIA and class display controller.
function(find_nvidia_card result)
    execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE no_driver OUTPUT_QUIET ERROR_QUIET)
    set(found OFF)
    if(NOT no_driver OR EXISTS /dev/nvidiactl)
        set(found ON)
    endif()
    file(GLOB slots /sys/bus/pci/devices/*/modalias)
    foreach(slot IN LISTS slots)
        file(STRINGS ${slot} is_card REGEX "^pci:v000010DE.*bc03")
        if(is_card)
            set(found ON)
        endif()
    endforeach()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

set(FEEDSCOPE_HAS_CUDA OFF)
if(FEEDSCOPE_CUDA STREQUAL "AUTO" OR FEEDSCOPE_CUDA)
    find_program(CMAKE_CUDA_COMPILER nvcc HINTS $ENV{CUDA_HOME}/bin PATHS /usr/local/cuda/bin)
    if(CMAKE_CUDA_COMPILER)
        set(FEEDSCOPE_HAS_CUDA ON)
    else()
        find_nvidia_card(has_card)
        if(has_card OR NOT FEEDSCOPE_CUDA STREQUAL "AUTO")
            message(FATAL_ERROR "The CUDA path cannot be built: nvcc is not on PATH, in CUDA_HOME or in /usr/local/cuda. \
Install NVIDIA's toolkit from https://developer.nvidia.com/cuda-downloads and set CUDA_HOME to its folder.\n\
To do without, set FEEDSCOPE_CUDA=OFF (for pip, in its environment). Scripts on a GPU can still be watched, but \
Feedscope's own loader then makes CPU tensors only.")
        endif()
    endif()
endif()
message(STATUS "CUDA path: ${FEEDSCOPE_HAS_CUDA}")

if(FEEDSCOPE_HAS_CUDA)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
        # Turing to Hopper as machine code; later cards compile the PTX.
        set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    endif()
    enable_language(ASM)
    cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH CUDAToolkit_BIN_DIR)
    set(CUDAToolkit_NVCC_EXECUTABLE ${CMAKE_CUDA_COMPILER})
    find_package(CUDAToolkit REQUIRED)
    list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND "-isystem " OUTPUT_VARIABLE cuda_headers)
    list(JOIN cuda_headers " " cuda_headers)
endif()

# The kernels lie in the library as data for the driver, so nothing of CUDA's is linked.
function(feedscope_embed_kernels target source)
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
                "-I$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,;-I>"
                ${source}
        DEPENDS ${source} DEPFILE ${kernels}.d COMMAND_EXPAND_LISTS VERBATIM)
    file(CONFIGURE OUTPUT kernels.s CONTENT [[
.section .rodata
.balign 16
.globl feedscope_cuda_kernels
.hidden feedscope_cuda_kernels
feedscope_cuda_kernels: .incbin "@kernels@"
.section .note.GNU-stack,"",@progbits
]] @ONLY)
    set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/kernels.s PROPERTY OBJECT_DEPENDS ${kernels})

    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kernels.s)
    target_compile_definitions(${target} PRIVATE FEEDSCOPE_HAS_CUDA)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${cuda_headers}>")
    target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

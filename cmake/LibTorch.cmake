# Defines feedscope_torch from a Python environment's `torch` wheel, and decides FEEDSCOPE_HAS_CUDA.
# The wheel is linked by path: its own CMake package fails without a toolkit and overrides the CUDA
# architectures.

set(FEEDSCOPE_PYTHON "" CACHE STRING "A Python that has torch; empty: $FEEDSCOPE_PYTHON, .venv, then python3")
set(FEEDSCOPE_CUDA AUTO CACHE STRING "Build the CUDA path: ON, OFF, or AUTO (wherever it can be built)")

if(FEEDSCOPE_PYTHON)
    set(python ${FEEDSCOPE_PYTHON})
elseif(DEFINED ENV{FEEDSCOPE_PYTHON})
    set(python $ENV{FEEDSCOPE_PYTHON})
elseif(EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
    set(python ${PROJECT_SOURCE_DIR}/.venv/bin/python)
else()
    set(python python3)
endif()
set(FEEDSCOPE_TORCH_PYTHON ${python})

execute_process(
    COMMAND ${python} -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE torch_dir OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE torch_missing ERROR_QUIET)
if(torch_missing)
    message(FATAL_ERROR "${python} has no torch. Run packaging/bootstrap.sh build, which installs it in .venv, "
                        "or name a Python that has it: -DFEEDSCOPE_PYTHON=/path/to/python")
endif()

add_library(feedscope_torch INTERFACE)
# The wheel bundles headers of other libraries, fmt among them; searched last, they cannot hide the system's.
foreach(headers ${torch_dir}/include ${torch_dir}/include/torch/csrc/api/include)
    target_compile_options(feedscope_torch INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-idirafter \"${headers}\">")
endforeach()
target_compile_definitions(feedscope_torch INTERFACE AT_PER_OPERATOR_HEADERS)
target_link_libraries(feedscope_torch INTERFACE ${torch_dir}/lib/libtorch_cpu.so ${torch_dir}/lib/libc10.so)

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
    file(STRINGS ${torch_dir}/version.py torch_cuda REGEX "^cuda")
    string(REGEX MATCH "[0-9]+" torch_cuda_major "${torch_cuda}")
    find_program(CMAKE_CUDA_COMPILER nvcc HINTS $ENV{CUDA_HOME}/bin PATHS /usr/local/cuda/bin)
    if(CMAKE_CUDA_COMPILER)
        execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
        string(REGEX REPLACE ".*release ([0-9]+).*" "\\1" nvcc_major "${nvcc_banner}")
    endif()

    set(get_toolkit "Install NVIDIA's package cuda-toolkit-${torch_cuda_major} from \
https://developer.nvidia.com/cuda-downloads and set CUDA_HOME to its folder.")
    if(NOT torch_cuda_major)
        set(obstacle "the torch in ${torch_dir} is built for the CPU alone. Install a CUDA build of torch.")
    elseif(NOT CMAKE_CUDA_COMPILER)
        set(obstacle "nvcc is not on PATH, in CUDA_HOME or in /usr/local/cuda. ${get_toolkit}")
    elseif(NOT nvcc_major EQUAL torch_cuda_major)
        set(obstacle "${CMAKE_CUDA_COMPILER} is CUDA ${nvcc_major}, but torch needs CUDA ${torch_cuda_major}. \
${get_toolkit}")
    endif()

    if(NOT obstacle)
        set(FEEDSCOPE_HAS_CUDA ON)
    else()
        unset(CMAKE_CUDA_COMPILER CACHE)
        find_nvidia_card(has_card)
        if(has_card OR NOT FEEDSCOPE_CUDA STREQUAL "AUTO")
            message(FATAL_ERROR "The CUDA path cannot be built: ${obstacle}\n"
                                "To use the CPU on purpose, set FEEDSCOPE_CUDA=OFF.")
        endif()
        message(STATUS "Building without CUDA: ${obstacle}")
    endif()
endif()

if(FEEDSCOPE_HAS_CUDA)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
        # Turing to Hopper as machine code; later cards compile the PTX.
        set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    endif()
    set(CMAKE_CUDA_STANDARD 17)
    set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
    enable_language(CUDA)
    find_package(CUDAToolkit REQUIRED)

    add_library(feedscope_torch_cuda INTERFACE)
    # Nothing names a symbol of libtorch_cuda's operators, so the linker would drop it and CUDA would look absent.
    target_link_libraries(feedscope_torch_cuda INTERFACE
        -Wl,--push-state,--no-as-needed ${torch_dir}/lib/libtorch_cuda.so -Wl,--pop-state
        ${torch_dir}/lib/libc10_cuda.so CUDA::cudart feedscope_torch)
endif()
message(STATUS "LibTorch: ${torch_dir}; CUDA path: ${FEEDSCOPE_HAS_CUDA}")

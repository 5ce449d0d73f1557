# A stand-in for CUDA, which `packaging/gpu.sh simulate` preloads. It is never installed.
set(folder ${PROJECT_BINARY_DIR}/tests/stand_in)

add_library(stand_in SHARED driver_api.cpp hazards.cpp kernel_run.cpp kernels.cpp machine.cpp runtime_api.cpp)
# Whoever then asks for the driver by its name gets this.
set_target_properties(stand_in PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${folder}
                      CXX_VISIBILITY_PRESET hidden)
target_include_directories(stand_in PRIVATE ${PROJECT_SOURCE_DIR}/tests
                           $<TARGET_PROPERTY:feedscope_device,INCLUDE_DIRECTORIES>)
target_compile_options(stand_in PRIVATE "SHELL:${cuda_headers}")
target_link_libraries(stand_in PRIVATE ${CMAKE_DL_LIBS})
# The compiler then reports each load and store of a kernel to kernel_run.cpp. No sanitizer's library is linked.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS "-fsanitize=thread,alignment")

set_property(SOURCE kernels.cpp PROPERTY OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/core/kernels.fatbin)
add_dependencies(stand_in feedscope_device)

add_library(stand_in_operators MODULE operators.cpp)
set_target_properties(stand_in_operators PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
target_include_directories(stand_in_operators PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(stand_in_operators PRIVATE feedscope_torch_headers feedscope_libtorch CUDA::cudart)
add_dependencies(stand_in stand_in_operators)

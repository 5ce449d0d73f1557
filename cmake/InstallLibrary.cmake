# The component `library`: what find_package(Feedscope) reads.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Feedscope)
configure_file(${CMAKE_CURRENT_LIST_DIR}/FeedscopeConfig.cmake.in package/FeedscopeConfig.cmake @ONLY)
write_basic_package_version_file(package/FeedscopeConfigVersion.cmake COMPATIBILITY SameMinorVersion)

set_target_properties(feedscope_core PROPERTIES EXPORT_NAME core)
get_property(folders GLOBAL PROPERTY FEEDSCOPE_FOLDERS)
list(TRANSFORM folders PREPEND feedscope_ OUTPUT_VARIABLE archives)
install(TARGETS feedscope_core ${archives} EXPORT Feedscope COMPONENT library
    DESTINATION ${CMAKE_INSTALL_LIBDIR} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# The headers that docs/library.md names, and those that they include.
set(pending analysis/summary.h block/tensor_block.h device/backend.h guard/divergence_guard.h guard/training_guard.h
    job/stress.h loader/batch.h loader/data_loader.h loader/data_set.h pick/pick_key.h pick/sampler.h
    pipeline/pipeline_file.h run/runner.h run/train.h skeleton/skeleton.h source/fixed_stride_records.h
    tensor/tensor_stacker.h tensor/tensors.h)
set(installed "")
while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST installed)
        continue()
    endif()
    list(APPEND installed ${header})
    file(GLOB source ${PROJECT_SOURCE_DIR}/core/*/${header} ${PROJECT_BINARY_DIR}/include/public/feedscope/${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${source} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/feedscope/${folder} COMPONENT library)
    file(STRINGS ${source} includes REGEX "^#include \"feedscope/")
    list(TRANSFORM includes REPLACE "^#include \"feedscope/([^\"]*)\".*" "\\1")
    list(APPEND pending ${includes})
endwhile()

install(EXPORT Feedscope FILE FeedscopeTargets.cmake NAMESPACE feedscope:: DESTINATION ${package_folder}
    COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/package/FeedscopeConfig.cmake
              ${PROJECT_BINARY_DIR}/package/FeedscopeConfigVersion.cmake
              cmake/CoreLibraries.cmake cmake/TorchWheel.cmake
    DESTINATION ${package_folder} COMPONENT library)

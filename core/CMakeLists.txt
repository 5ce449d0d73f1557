feedscope_wing(common FOLDERS base pipeline pick residency autotune block trace)
target_link_libraries(feedscope_base PUBLIC fmt::fmt Threads::Threads PRIVATE ICU::uc)
target_link_libraries(feedscope_pipeline PRIVATE tomlplusplus::tomlplusplus)
target_link_libraries(feedscope_block PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json)
set_property(SOURCE common/base/machine.cpp PROPERTY COMPILE_DEFINITIONS FEEDSCOPE_VERSION="${PROJECT_VERSION}")

feedscope_wing(engine USES common
    FOLDERS resample elementwise codec store source augment device tier guard dataset prefetch)
foreach(folder resample elementwise codec augment)
    target_link_libraries(feedscope_${folder} PRIVATE PkgConfig::Highway)
endforeach()
target_link_libraries(feedscope_codec PRIVATE GIF::GIF JPEG::JPEG TIFF::TIFF PkgConfig::Avif PkgConfig::Exif
    PkgConfig::Spng PkgConfig::Stb PkgConfig::Webp ZLIB::ZLIB)
target_link_libraries(feedscope_store PRIVATE CURL::libcurl pugixml::pugixml)
target_link_libraries(feedscope_source PRIVATE PkgConfig::Archive nlohmann_json::nlohmann_json ZLIB::ZLIB
    feedscope_csv ICU::uc)
target_link_libraries(feedscope_tier PRIVATE ZLIB::ZLIB)
# These let the compiler vectorise scalar code. None changes a result.
set_property(SOURCE engine/elementwise/interpreter.cpp PROPERTY COMPILE_OPTIONS -fopenmp-simd -fno-trapping-math)
set_property(SOURCE engine/augment/kernels/pixel_kernels.cpp engine/augment/preview.cpp engine/device/scan_share.cpp
    engine/augment/kernels/colour_kernels.cpp engine/augment/kernels/packing_kernels.cpp
    engine/augment/kernels/warp_kernels.cpp
    engine/augment/kernels/mix_kernels.cpp
    PROPERTY COMPILE_OPTIONS -O3 -fno-trapping-math -fno-math-errno)
if(FEEDSCOPE_HAS_CUDA)
    feedscope_embed_kernels(feedscope_device ${CMAKE_CURRENT_SOURCE_DIR}/engine/device/cuda/cuda_kernels.cu)
endif()

feedscope_wing(profiler USES common
    FOLDERS record session chart history verdict predict audit analysis pages report)
target_link_libraries(feedscope_session PRIVATE SQLite::SQLite3 ZLIB::ZLIB)
target_link_libraries(feedscope_report PUBLIC nlohmann_json::nlohmann_json PRIVATE OpenSSL::Crypto)
# The stylesheet is compiled in as a string literal, so that the program needs no file beside it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/report/report.css)
file(READ ${PROJECT_SOURCE_DIR}/resources/report/report.css stylesheet)
file(CONFIGURE OUTPUT generated/report_stylesheet.inc CONTENT "R\"css(@stylesheet@)css\"" @ONLY)
target_include_directories(feedscope_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

feedscope_wing(job USES engine profiler FOLDERS output run remote script inspect setup selftest)
target_link_libraries(feedscope_run PRIVATE ZLIB::ZLIB ${CMAKE_DL_LIBS})
# A package cannot know where its source will be.
set(source_to_install ${PROJECT_SOURCE_DIR})
if(FEEDSCOPE_DEB OR SKBUILD)
    set(source_to_install "")
endif()
set_property(SOURCE job/remote/missing_part.cpp PROPERTY COMPILE_DEFINITIONS FEEDSCOPE_SOURCE="${source_to_install}")
set_property(SOURCE job/script/array_figures.cpp job/script/twister.cpp
    PROPERTY COMPILE_OPTIONS -O3 -fopenmp-simd -fno-trapping-math)
set(torch_at_run_time ${torch_dir})
if(FEEDSCOPE_DEB OR SKBUILD)
    set(torch_at_run_time ../lib/feedscope/torch)
endif()
set_property(SOURCE job/run/built_in_models.cpp PROPERTY COMPILE_DEFINITIONS
    FEEDSCOPE_TORCH_VERSION="${torch_version}" FEEDSCOPE_TORCH_FOLDER="${torch_at_run_time}")

if(NOT torch_dir)
    return()
endif()

feedscope_wing(torch USES job FOLDERS tensor skeleton loader models)
target_link_libraries(feedscope_tensor PUBLIC feedscope_torch_headers)
# Without OpenMP, at::parallel_for compiles to a plain loop. Its library is the one that LibTorch brings.
target_compile_options(feedscope_tensor PRIVATE -fopenmp)

# The plug-in links no LibTorch. Whoever loads it has found one that fits, and loaded that first.
add_library(feedscope_plug_in MODULE $<TARGET_OBJECTS:feedscope_models>)
target_link_libraries(feedscope_plug_in PRIVATE feedscope::torch)
target_link_options(feedscope_plug_in PRIVATE LINKER:--gc-sections
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/torch/plug_in.map)
set_target_properties(feedscope_plug_in PROPERTIES
    LINKER_LANGUAGE CXX PREFIX "" OUTPUT_NAME models LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/feedscope)

# The names by which docs/library.md knows headers of other folders.
set(public_root ${PROJECT_BINARY_DIR}/include/public)
foreach(pair run/train.h=models/train.h guard/training_guard.h=tensor/training_guard.h job/stress.h=selftest/stress.h)
    string(REPLACE "=" ";" pair ${pair})
    list(POP_FRONT pair name header)
    file(CONFIGURE OUTPUT ${public_root}/feedscope/${name} CONTENT "#include \"feedscope/@header@\"\n" @ONLY)
endforeach()

add_library(feedscope_core INTERFACE)
add_library(feedscope::core ALIAS feedscope_core)
target_compile_features(feedscope_core INTERFACE cxx_std_20)
target_include_directories(feedscope_core INTERFACE $<BUILD_INTERFACE:${public_root}>)
target_link_libraries(feedscope_core INTERFACE feedscope::torch feedscope_libtorch)
target_link_options(feedscope_core INTERFACE -fopenmp LINKER:--undefined=feedscope_built_in_models)

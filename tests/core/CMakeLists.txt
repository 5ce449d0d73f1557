# Qt's `slots` macro breaks LibTorch's headers.
add_compile_definitions(QT_NO_KEYWORDS)

add_library(core_main OBJECT ../support/core_main.cpp)
target_link_libraries(core_main PUBLIC test_support)

add_library(test_pictures STATIC ../support/pictures.cpp)
target_link_libraries(test_pictures PUBLIC test_support feedscope::source PRIVATE JPEG::JPEG ZLIB::ZLIB)

# The folders that need no LibTorch.
feedscope_test(core_tests
    SOURCES analysis/audit_scan_test.cpp analysis/comparison_test.cpp analysis/queue_model_test.cpp
            analysis/verdict_test.cpp pacing/pacer_test.cpp
            augment/chain_test.cpp augment/kernels_test.cpp base/base_test.cpp base/host_share_test.cpp
            block/block_test.cpp pick/pick_test.cpp
            pipeline/document_test.cpp pipeline/pipeline_test.cpp
            residency/planner_test.cpp session/network_session_test.cpp session/session_test.cpp
            source/images_source_test.cpp source/open_source_test.cpp source/table_source_test.cpp
            analysis/made_script.cpp analysis/ranks_test.cpp analysis/script_audit_test.cpp
            analysis/script_report_test.cpp analysis/watched_advice_test.cpp session/session_faults_test.cpp
            ../fuzz/replay_test.cpp
    LIBRARIES core_main test_pictures fuzz_targets feedscope::report feedscope::augment PkgConfig::Highway)

feedscope_test(torch_tests
    SOURCES device/card_test.cpp device/device_test.cpp guard/guard_test.cpp job/stress_test.cpp
            loader/data_set_test.cpp loader/device_memory_test.cpp loader/loader_test.cpp run/planted_faults_test.cpp run/runner_test.cpp
            run/audit_test.cpp run/diagnosis_test.cpp tier/kept_stage_test.cpp
    LIBRARIES core_main feedscope::core feedscope_passive_openmp)

target_precompile_headers(core_tests PRIVATE <QTest> <filesystem> <fmt/format.h>)
target_precompile_headers(torch_tests PRIVATE <QTest> <filesystem> <fmt/format.h> <ATen/core/Tensor.h>)

include(skeleton/tests.cmake)
include(tensor/tests.cmake)

target_sources(core_tests PRIVATE skeleton/arithmetic_test.cpp skeleton/formula_test.cpp)
target_sources(torch_tests
    PRIVATE skeleton/against_eager_test.cpp skeleton/expression_step_test.cpp skeleton/skeleton_test.cpp)
target_link_libraries(torch_tests PRIVATE PkgConfig::Highway)

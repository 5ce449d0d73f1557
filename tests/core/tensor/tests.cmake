target_sources(core_tests PRIVATE
    pipeline/record_fields_test.cpp source/arrays_source_test.cpp source/record_sources_test.cpp)
target_sources(torch_tests PRIVATE tensor/tensor_stacker_test.cpp)

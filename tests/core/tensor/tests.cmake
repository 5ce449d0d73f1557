target_sources(torch_tests PRIVATE tensor/tensor_stacker_test.cpp)

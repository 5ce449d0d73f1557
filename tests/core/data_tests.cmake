add_library(test_pictures STATIC ../support/pictures.cpp)
target_link_libraries(test_pictures PUBLIC test_support feedscope::source PRIVATE JPEG::JPEG ZLIB::ZLIB)

feedscope_test(data_tests
    SOURCES augment/chain_test.cpp augment/kernels_test.cpp source/images_source_test.cpp
            source/open_source_test.cpp
    LIBRARIES core_main test_pictures feedscope::augment PkgConfig::Highway)

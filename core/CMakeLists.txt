# A folder may use only those before it.
foreach(folder base pipeline pick residency pacing block trace session analysis resample elementwise source report
               augment device tier tensor skeleton guard loader run script job)
    add_subdirectory(${folder})
endforeach()

add_library(feedscope_core INTERFACE)
add_library(feedscope::core ALIAS feedscope_core)
target_compile_features(feedscope_core INTERFACE cxx_std_20)
target_link_libraries(feedscope_core INTERFACE feedscope::loader feedscope::guard feedscope::job)

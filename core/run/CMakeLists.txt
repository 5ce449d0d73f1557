feedscope_folder(run
    SOURCES explain.cpp layers.cpp models.cpp run_info.cpp run_watch.cpp runner.cpp step_guards.cpp training_loop.cpp
            unfinished_step.cpp view_records.cpp witnesses.cpp workload.cpp
    USES base pipeline trace session report device guard loader PRIVATE ZLIB::ZLIB)

# For our own executables, not for users of the library.
add_library(feedscope_passive_openmp OBJECT passive_openmp.cpp)

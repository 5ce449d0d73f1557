feedscope_folder(base
    SOURCES descriptors.cpp files.cpp host_share.cpp machine.cpp program.cpp output_file.cpp text.cpp text_reader.cpp
            thread_time.cpp units.cpp
    PUBLIC fmt::fmt Threads::Threads PRIVATE ICU::uc)
set_property(SOURCE machine.cpp PROPERTY COMPILE_DEFINITIONS FEEDSCOPE_VERSION="${PROJECT_VERSION}")

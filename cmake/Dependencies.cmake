include(${CMAKE_CURRENT_LIST_DIR}/CoreLibraries.cmake)
if(FEEDSCOPE_PORTABLE AND Archive_FOUND)
    # Its writers, which we do not use, need glibc 2.36.
    set_property(TARGET PkgConfig::Archive PROPERTY INTERFACE_LINK_LIBRARIES
        -l:libarchive.a -l:libbz2.so.1.0 -l:liblzma.so.5 -l:libnettle.so.8 -l:libzstd.so.1 ZLIB::ZLIB)
endif()
feedscope_find(libcli11-dev CLI11)
if(FEEDSCOPE_GUI)
    feedscope_find(qt6-base-dev Qt6 COMPONENTS Widgets PrintSupport)
    feedscope_find("libqcustomplot-dev;libqcustomplot2.1-qt6" QCustomPlotQt6)
endif()
if(FEEDSCOPE_TESTS)
    feedscope_find(qt6-base-dev Qt6 COMPONENTS Test)
endif()

if(feedscope_missing)
    list(REMOVE_DUPLICATES feedscope_missing)
    list(JOIN feedscope_missing " " packages)
    message(FATAL_ERROR "Feedscope needs libraries that are not installed. On Debian, run:\n"
                        "  sudo apt-get install ${packages}\n")
endif()

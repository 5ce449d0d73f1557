feedscope_folder(resample SOURCES resample.cpp tap_table.cpp USES base PRIVATE PkgConfig::Highway)

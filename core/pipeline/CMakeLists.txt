feedscope_folder(pipeline SOURCES formula.cpp pipeline_file.cpp schema.cpp setting_value.cpp source_keys.cpp step_schema.cpp
    USES base PRIVATE tomlplusplus::tomlplusplus)

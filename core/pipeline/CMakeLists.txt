feedscope_folder(pipeline SOURCES schema.cpp step_schema.cpp USES base)

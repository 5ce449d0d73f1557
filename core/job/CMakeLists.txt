feedscope_folder(job SOURCES doctor.cpp dump.cpp open_pipeline.cpp view.cpp USES base pipeline session loader run)

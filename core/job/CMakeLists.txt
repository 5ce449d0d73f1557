feedscope_folder(job SOURCES doctor.cpp dump.cpp open_pipeline.cpp reference_check.cpp stress.cpp stress_case.cpp view.cpp USES base pipeline session loader run)

feedscope_folder(pick SOURCES pick_key.cpp sampler.cpp schedule.cpp USES base)

feedscope_folder(loader
    SOURCES batch.cpp batch_finisher.cpp batch_job.cpp batch_planner.cpp data_loader.cpp data_set.cpp data_set_reader.cpp
            device_transfer.cpp loader_engine.cpp loader_mode.cpp loader_sizing.cpp part_meter.cpp prefetcher.cpp
            purity_check.cpp recipe.cpp row_stager.cpp row_worker.cpp
    USES base pipeline pick pacing trace source augment device tier tensor skeleton guard)

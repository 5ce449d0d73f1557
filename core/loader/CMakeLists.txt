feedscope_folder(loader
    SOURCES batch.cpp batch_job.cpp batch_planner.cpp data_loader.cpp data_set_reader.cpp device_transfer.cpp
            loader_sizing.cpp prefetcher.cpp recipe.cpp row_worker.cpp
    USES base pipeline pick trace source augment device tier tensor skeleton guard)

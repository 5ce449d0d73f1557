feedscope_folder(tier
    SOURCES integrity.cpp kept_stage.cpp shared_budget.cpp slab_memory.cpp slot_turn.cpp stage_file.cpp
            stage_segment.cpp staged_source.cpp tiers.cpp
    USES base pipeline residency block trace source device PRIVATE ZLIB::ZLIB)

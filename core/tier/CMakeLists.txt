feedscope_folder(tier SOURCES disk_stage.cpp slab_memory.cpp slot_turn.cpp tiers.cpp USES base pipeline residency device)

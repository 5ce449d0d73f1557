feedscope_folder(session SOURCES database.cpp packing.cpp schema.cpp session_edits.cpp session_reader.cpp
            session_writer.cpp snapshot.cpp writer_process.cpp
    USES base trace PRIVATE SQLite::SQLite3)

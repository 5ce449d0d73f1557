feedscope_folder(block SOURCES cid.cpp npy_writer.cpp shape.cpp tensor_block.cpp USES base
    PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json)

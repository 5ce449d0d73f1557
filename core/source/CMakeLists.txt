feedscope_folder(source
    SOURCES arrays_source.cpp cifar_source.cpp data_files.cpp decode_picture.cpp fixed_stride_records.cpp
            idx_source.cpp images_source.cpp jpeg_decoder.cpp npy_format.cpp open_source.cpp orientation.cpp
            picture.cpp png_decoder.cpp records_source.cpp row_reader.cpp sample_layout.cpp sample_reader.cpp
            own_files.cpp split_planes.cpp synthetic_source.cpp
            bmp_decoder.cpp layout_warnings.cpp mask_files.cpp picture_files.cpp split_warning.cpp webp_decoder.cpp
            archive_reader.cpp array_format.cpp array_rows.cpp npz_format.cpp safetensors_format.cpp scratch_file.cpp
            shard_fields.cpp shard_index.cpp shard_paths.cpp shards_source.cpp
            csv_reader.cpp table_cells.cpp table_head.cpp table_labels.cpp table_rows.cpp table_source.cpp
            text_source.cpp token_file.cpp tokens_source.cpp unicode_text.cpp window_source.cpp
    USES base block pick pipeline resample
    PRIVATE JPEG::JPEG PkgConfig::Exif PkgConfig::Highway PkgConfig::Spng PkgConfig::Stb PkgConfig::Webp
            PkgConfig::Archive nlohmann_json::nlohmann_json ZLIB::ZLIB feedscope_csv ICU::uc)

feedscope_folder(source
    SOURCES archive_reader.cpp array_choice.cpp array_format.cpp array_rows.cpp arrays_source.cpp
            avif_decoder.cpp bmp_decoder.cpp channels.cpp cifar_source.cpp classes.cpp csv_reader.cpp
            data_files.cpp data_names.cpp decode_picture.cpp fixed_stride_records.cpp gif_decoder.cpp
            idx_source.cpp images_source.cpp jpeg_decoder.cpp json_fields.cpp label_tables.cpp labels.cpp
            listed_source.cpp mask_files.cpp mask_folders.cpp netpbm_decoder.cpp npy_format.cpp npz_format.cpp
            open_source.cpp orientation.cpp other_data.cpp own_files.cpp picture.cpp picture_decoder.cpp
            picture_files.cpp picture_folder.cpp picture_survey.cpp png_decoder.cpp raster_decoder.cpp
            reading.cpp records_source.cpp row_reader.cpp safetensors_format.cpp sample_layout.cpp
            sample_reader.cpp scratch_file.cpp shard_fields.cpp shard_index.cpp shard_labels.cpp
            shard_paths.cpp shards_source.cpp split_planes.cpp summary_rows.cpp synthetic_source.cpp table.cpp
            table_cells.cpp table_columns.cpp table_head.cpp table_pictures.cpp table_source.cpp
            table_values.cpp text_source.cpp tiff_decoder.cpp token_file.cpp tokens_source.cpp
            unicode_text.cpp webp_decoder.cpp window_source.cpp
    USES base block pick pipeline resample
    PRIVATE GIF::GIF JPEG::JPEG TIFF::TIFF PkgConfig::Avif PkgConfig::Exif PkgConfig::Highway PkgConfig::Spng
            PkgConfig::Stb PkgConfig::Webp PkgConfig::Archive nlohmann_json::nlohmann_json ZLIB::ZLIB
            feedscope_csv ICU::uc)

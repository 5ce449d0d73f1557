feedscope_folder(source
    SOURCES channels.cpp classes.cpp data_files.cpp data_names.cpp fixed_stride_records.cpp labels.cpp
            listed_source.cpp open_source.cpp other_data.cpp own_files.cpp picture.cpp reading.cpp
            row_reader.cpp sample_layout.cpp sample_reader.cpp scratch_file.cpp unicode_text.cpp
            codec/avif_decoder.cpp codec/bmp_decoder.cpp codec/decode_picture.cpp codec/gif_decoder.cpp
            codec/jpeg_decoder.cpp codec/netpbm_decoder.cpp codec/orientation.cpp codec/picture_decoder.cpp
            codec/png_decoder.cpp codec/raster_decoder.cpp codec/split_planes.cpp codec/tiff_decoder.cpp
            codec/webp_decoder.cpp
            images/images_source.cpp images/label_tables.cpp images/mask_files.cpp images/mask_folders.cpp
            images/picture_files.cpp images/picture_folder.cpp images/picture_survey.cpp
            table/csv_reader.cpp table/json_fields.cpp table/summary_rows.cpp table/table.cpp
            table/table_cells.cpp table/table_columns.cpp table/table_head.cpp table/table_pictures.cpp
            table/table_source.cpp table/table_values.cpp
            shards/archive_reader.cpp shards/shard_fields.cpp shards/shard_index.cpp shards/shard_labels.cpp
            shards/shard_paths.cpp shards/shards_source.cpp
            arrays/array_choice.cpp arrays/array_format.cpp arrays/array_rows.cpp arrays/arrays_source.cpp
            arrays/npy_format.cpp arrays/npz_format.cpp arrays/safetensors_format.cpp
            tokens/text_source.cpp tokens/token_file.cpp tokens/tokens_source.cpp tokens/window_source.cpp
            records/cifar_source.cpp records/idx_source.cpp records/records_source.cpp
            records/synthetic_source.cpp
    USES base block pick pipeline resample
    PRIVATE GIF::GIF JPEG::JPEG TIFF::TIFF PkgConfig::Avif PkgConfig::Exif PkgConfig::Highway PkgConfig::Spng
            PkgConfig::Stb PkgConfig::Webp PkgConfig::Archive nlohmann_json::nlohmann_json ZLIB::ZLIB
            feedscope_csv ICU::uc)

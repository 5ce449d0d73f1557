feedscope_folder(source
    SOURCES data_files.cpp decode_picture.cpp idx_source.cpp images_source.cpp jpeg_decoder.cpp open_source.cpp
            orientation.cpp picture.cpp png_decoder.cpp sample_layout.cpp sample_reader.cpp split_planes.cpp synthetic_source.cpp
    USES base block pick pipeline resample
    PRIVATE JPEG::JPEG PkgConfig::Exif PkgConfig::Highway PkgConfig::Spng ZLIB::ZLIB)

#pragma once
#include <string>
#include <vector>

namespace feedscope {

struct DamagedFile {
    std::string file;
    std::string reason;

    // As the reader's warnings() have it.
    std::string warning() const { return file + ": " + reason; }
};

// A SampleReader whose files can lose samples that it then cannot even count is one of these too.
class DamagedFiles {
public:
    virtual ~DamagedFiles() = default;
    virtual const std::vector<DamagedFile>& damaged_files() const noexcept = 0;
};

}  // namespace feedscope

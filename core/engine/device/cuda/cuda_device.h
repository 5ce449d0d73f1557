#pragma once
#include "feedscope/device/device.h"

// Defined only in a build with FEEDSCOPE_HAS_CUDA.
namespace feedscope {

struct CudaSurvey {
    std::vector<DeviceInfo> devices;
    std::string obstacle;  // why there are none
    bool is_driver_too_old = false;
};

CudaSurvey survey_cuda();
std::shared_ptr<Device> open_cuda_device(const DeviceInfo& info, const Framework& framework,
                                         std::int64_t staging_budget);

}  // namespace feedscope

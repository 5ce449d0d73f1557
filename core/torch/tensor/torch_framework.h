#pragma once
#include "feedscope/device/framework.h"

namespace feedscope {

Framework torch_framework();

}  // namespace feedscope

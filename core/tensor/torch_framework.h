#pragma once
#include <optional>
#include <string>

#include "feedscope/device/framework.h"

// What the devices and the loader need to know of LibTorch. This header includes none of it.
namespace feedscope {

std::string torch_version();

Framework torch_framework();

// The calling thread's current card. Empty if that is card 0 only because none has been chosen or used.
std::optional<int> current_card();

}  // namespace feedscope

#pragma once
#include <string>

#include "feedscope/pages/data/data_check.h"

namespace feedscope {

// `name` is the pipeline's.
std::string check_text(const DataCheck& check, const std::string& name);
std::string check_json(const DataCheck& check);

}  // namespace feedscope

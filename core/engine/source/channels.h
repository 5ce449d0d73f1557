#pragma once
#include "feedscope/source/reading.h"

// Pictures that NumPy and Keras store as H×W×C, where transforms and models take C×H×W.
namespace feedscope {

// True for what looks like H×W×3 or H×W×4.
bool has_channels_last(const Field& field);
// The cause and the remedy.
std::string channels_last_text(const Field& field);

// Whether this stored field is to be delivered with its last dimension first.
bool settle_channels(Reading& reading, const Field& stored);

ArrayType with_channels_first(const ArrayType& stored);
void move_channels_first(const ArrayType& stored, std::byte* elements, std::vector<std::byte>& scratch);

}  // namespace feedscope

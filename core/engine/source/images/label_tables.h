#pragma once
#include "feedscope/source/reading.h"

namespace feedscope {

// Looks for a table that names the pictures of `source.path`: in that folder, in the `levels` above it
// through which the user's path led, and in the next. Where the pictures have no classes, the source becomes
// that table. Refuses where two things could give the labels, or where a table seems meant to and does not.
void find_label_table(Reading& reading, int levels);

}  // namespace feedscope

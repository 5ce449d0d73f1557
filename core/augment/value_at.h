#pragma once
#include "feedscope/block/value_at.h"

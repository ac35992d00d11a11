#pragma once

#include "pathsum/report.hpp"
#include "pathsum/solve.hpp"
#include "pathsum/table.hpp"

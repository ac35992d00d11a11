#pragma once

#include "pathsum/fit.hpp"
#include "pathsum/model.hpp"
#include "pathsum/report.hpp"
#include "pathsum/solve.hpp"
#include "pathsum/table.hpp"

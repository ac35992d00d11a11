#pragma once

#include "pathsum/feynmann.hpp"
#include "pathsum/fit.hpp"
#include "pathsum/model.hpp"
#include "pathsum/ranks.hpp"
#include "pathsum/report.hpp"
#include "pathsum/solve.hpp"
#include "pathsum/table.hpp"

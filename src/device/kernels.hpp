// Every file of kernels that a GPU runs. They share one namespace here, so their names must not clash.
#pragma once

#include "generator/draw_kernels.cpp"
#include "generator/step_kernels.cpp"
#include "lanes/copy.cpp"
#include "lanes/dense.cpp"
#include "lanes/random.cpp"
#include "nn/activations.cpp"
#include "nn/elementwise.cpp"
#include "nn/path_kernels.cpp"
#include "path/action_kernels.cpp"
#include "potential/fence_kernel.cpp"
#include "potential/tape_kernel.cpp"

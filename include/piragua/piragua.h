#pragma once

// All of Piragua's C++ interface.

#include <piragua/base.h>
#include <piragua/ops.h>
#include <piragua/optimizer.h>
#include <piragua/predictor.h>
#include <piragua/program.h>
#include <piragua/tensor.h>

#include "api/eager.h"
#include "exec/device_programs.h"

namespace piragua {
namespace {

using DeviceArrays = DevicePrograms;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST_F(DeviceArrays, TheHostIsRefusedTheirElements) {
  const Array array = array_of({1, 2, 3}, {3}).on(device_);
  EXPECT_EQ(array.device(), device_);
  EXPECT_EQ(array.on(device_).buffer, array.buffer);
  EXPECT_THAT([&] { array.data(); }, ThrowsMessage<Error>(HasSubstr("they are on opencl:0")));
  EXPECT_THAT(numbers_in(array), ElementsAre(1, 2, 3));
}

TEST_F(DeviceArrays, TheirMemoryGoesWithTheLastHandle) {
  const std::int64_t before = device_->memory().allocated;
  Array array = Array::filled(0, DType::kFloat64, array_of({0}, {1024}).shape, device_);
  Array second = std::exchange(array, {});
  EXPECT_EQ(device_->memory().allocated, before + 8192);
  EXPECT_THAT(numbers_in(second), testing::Each(0));
  second = {};
  EXPECT_EQ(device_->memory().allocated, before);
}

TEST_F(DeviceArrays, ViewsAreCopiedBetweenAnyTwoPlaces) {
  const auto column = [](Array matrix, int index) {
    const Array layout = array_of({0}, {3});
    Array view{std::move(matrix.buffer), index, matrix.dtype, layout.shape, layout.strides};
    view.strides[0] = 2;
    return view;
  };
  for (Device* from : {device_, static_cast<Device*>(nullptr)}) {
    for (Device* to : {device_, static_cast<Device*>(nullptr)}) {
      const Array source = array_of({1, 2, 3, 4, 5, 6}, {3, 2}).on(from), target = array_of({9}, {3, 2}).on(to);
      column(target, 0).copy_from(column(source, 1));
      EXPECT_THAT(numbers_in(target), ElementsAre(2, 9, 4, 9, 6, 9));
    }
  }
}

TEST_F(DeviceArrays, AnEmptyOneMovesToo) {
  const Array array = array_of({0}, {0, 3}).on(device_);
  EXPECT_EQ(array.device(), device_);
  EXPECT_EQ(array.on_host().shape, array.shape);
}

TEST_F(DeviceArrays, OperandsInTwoPlacesAreRefusedUnlessOneIsANumber) {
  const Tensor here = make_tensor(array_of({1, 2, 3}, {3})), there = transfer(here, device_);
  expect_value_error([&] { run_op("add", {there, here}); }, "operands are on different devices: cpu and opencl:0");
  expect_value_error([&] { run_op("multiply", {here, there}); }, "multiply: operands");
  const DeviceCounters before = device_->counters();
  const Tensor sum = run_op("add", {there, make_tensor(Array::of(10, DType::kFloat32))});
  EXPECT_EQ(device_->counters().copies_to_device, before.copies_to_device);
  EXPECT_EQ(device_->counters().copies_to_host, before.copies_to_host);
  EXPECT_EQ(sum->array.device(), device_);
  EXPECT_THAT(numbers_in(sum->array), ElementsAre(11, 12, 13));
}

TEST_F(DeviceArrays, AGradientArrivesWhereItsTensorIs) {
  const Tensor leaf = make_tensor(array_of({1, 2, 3}, {3}));
  leaf->stop_gradient = false;
  const Tensor there = transfer(leaf, device_);
  backward({transfer(run_op("multiply", {there, there}), nullptr)}, {nullptr}, false);
  EXPECT_EQ(leaf->grad->array.device(), nullptr);
  EXPECT_THAT(numbers_in(leaf->grad->array), ElementsAre(2, 4, 6));
}

}  // namespace
}  // namespace piragua

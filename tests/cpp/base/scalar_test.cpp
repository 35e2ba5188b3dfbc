#include "base/scalar.h"

#include <cmath>
#include <limits>

#include "support.h"

namespace piragua {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(Scalar, IntegersWrapAndFloatsTruncate) {
  EXPECT_EQ(Scalar(200).converted(DType::kInt8), Scalar(-56));
  EXPECT_EQ(Scalar(-1).converted(DType::kUInt8), Scalar(255));
  EXPECT_EQ(Scalar((std::int64_t{1} << 32) + 5).converted(DType::kInt32), Scalar(5));
  EXPECT_EQ(Scalar(-2.9).converted(DType::kInt16), Scalar(-2));
  EXPECT_EQ(Scalar(1e30).converted(DType::kInt64), lowest_of(DType::kInt64));
  EXPECT_EQ(Scalar(std::nan("")).converted(DType::kInt32), lowest_of(DType::kInt32));
}

TEST(Scalar, AnythingButZeroIsTrue) {
  for (const Scalar& value : {Scalar(256), Scalar(0.25), Scalar(std::nan("")), Scalar(0.0, 1.0)}) {
    EXPECT_EQ(value.converted(DType::kBool), Scalar(true));
  }
  EXPECT_EQ(Scalar(-0.0).converted(DType::kBool), Scalar(false));
}

TEST(Scalar, HalvesRoundTiesToEven) {
  EXPECT_EQ(Scalar(2049).converted(DType::kFloat16), Scalar(2048.0));
  EXPECT_EQ(Scalar(2051).converted(DType::kFloat16), Scalar(2052.0));
  EXPECT_EQ(Scalar(65519).converted(DType::kFloat16), Scalar(65504.0));
  EXPECT_EQ(Scalar(65520).converted(DType::kFloat16), Scalar(kInfinity));
  EXPECT_EQ(Scalar(-0x1p-25).converted(DType::kFloat16), Scalar(-0.0));
  EXPECT_EQ(Scalar(0x3p-25).converted(DType::kFloat16), Scalar(0x1p-23));
  EXPECT_EQ(Scalar(257).converted(DType::kBFloat16), Scalar(256.0));
  EXPECT_EQ(Scalar(259).converted(DType::kBFloat16), Scalar(260.0));
}

TEST(Scalar, EveryHalfSurvivesLoadingAndStoring) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    for (int pattern = 0; pattern < 1 << 16; ++pattern) {
      const auto bits = static_cast<std::uint16_t>(pattern);
      const Scalar value = Scalar::load(dtype, &bits);
      std::uint16_t stored = 0;
      value.store(dtype, &stored);
      const bool is_kept = std::isnan(value.real()) ? std::isnan(Scalar::load(dtype, &stored).real()) : stored == bits;
      ASSERT_TRUE(is_kept) << name_of(dtype) << ' ' << pattern;
    }
  }
}

TEST(Scalar, ALargeIntegerIsRoundedOnce) {
  // As a double this is a tie, which would then round down.
  const std::int64_t past_tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 36) + 1;
  EXPECT_EQ(Scalar(past_tie).converted(DType::kFloat32), Scalar(0x1p60 + 0x1p37));
}

TEST(Scalar, ComplexNumbersConvertByParts) {
  EXPECT_EQ(Scalar(0.1, -0.2).converted(DType::kComplex64), Scalar(0.1F, -0.2F));
  EXPECT_EQ(Scalar(1.5, 2.0).converted(DType::kFloat64), Scalar(1.5));
  EXPECT_EQ(Scalar(3).converted(DType::kComplex128), Scalar(3.0, 0.0));
}

TEST(Scalar, EqualityComparesBits) {
  EXPECT_EQ(Scalar(std::nan("")), Scalar(std::nan("")));
  EXPECT_NE(Scalar(0.0), Scalar(-0.0));
  EXPECT_NE(Scalar(1), Scalar(1.0));
}

TEST(Scalar, KnowsTheExtremesOfADType) {
  EXPECT_EQ(lowest_of(DType::kInt8), Scalar(-128));
  EXPECT_EQ(highest_of(DType::kUInt8), Scalar(255));
  EXPECT_EQ(highest_of(DType::kInt64), Scalar(std::numeric_limits<std::int64_t>::max()));
  EXPECT_EQ(lowest_of(DType::kFloat16), Scalar(-kInfinity));
}

}  // namespace
}  // namespace piragua

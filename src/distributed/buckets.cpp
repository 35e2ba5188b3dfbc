#include "distributed/buckets.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "ops/size_checks.h"

namespace piragua::distributed {

std::vector<Bucket> cut_buckets(const Types& gradients, std::int64_t most_bytes, std::int64_t most_bytes_of_last) {
  require(most_bytes > 0 && most_bytes_of_last > 0, "the size of a bucket must be positive");
  std::vector<Bucket> buckets;
  Size filled;
  for (int i = 0; i < std::ssize(gradients); ++i) {
    const DType dtype = compute_dtype(gradients[i].dtype);
    if (!is_inexact(dtype)) fail(ErrorKind::kType, "a gradient must be float or complex, not {}", dtype);
    const Size bytes = gradients[i].numel() * size_of(dtype);
    filled = filled + bytes;
    const std::int64_t limit = buckets.size() == 1 ? most_bytes_of_last : most_bytes;
    if (buckets.empty() || buckets.back().dtype != dtype ||
        (filled.is_constant() ? limit < filled.constant() : is_less(limit, filled))) {
      buckets.push_back({i, i, dtype});
      filled = bytes;
    }
    ++buckets.back().end;
  }
  std::ranges::reverse(buckets);
  return buckets;
}

Exchange sum_of_bucket(const Bucket& bucket, std::span<const Ints> shapes) {
  std::int64_t numbers = 0;
  std::uint64_t hash = 0;
  for (const Ints& shape : shapes) {
    std::int64_t count = 1;
    for (const std::int64_t size : shape) {
      count *= size;
      hash = hash_combine(hash, size);
    }
    numbers += count;
    hash = hash_combine(hash, shape.size());
  }
  return {.kind = Exchange::Kind::kAllReduce,
          .dtype = real_dtype(bucket.dtype),
          .bytes = (numbers + std::ssize(shapes)) * size_of(bucket.dtype),
          .description = fmt::format("the mean of gradients {} to {} ({} numbers of {}, in shapes with the hash {:x})",
                                     bucket.first, bucket.end - 1, numbers, bucket.dtype, hash)};
}

}  // namespace piragua::distributed

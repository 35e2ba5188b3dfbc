#include "formats/parameter_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "base/error.h"
#include "formats/file_kind.h"
#include "formats/file_limits.h"
#include "formats/graph_checks.h"
#include "formats/json.h"

namespace piragua::saved {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as they lie in the file");

/// In the order of `DType`.
constexpr std::array<std::uint64_t, kDTypeCount> kDTypeCodes{0, 20, 21, 1, 2, 3, 4, 22, 5, 6, 23, 24};
constexpr protozero::pbf_tag_type kDTypeField = 1, kSizeField = 2;
constexpr std::uint64_t kLongestDescriptor = 256, kMostLodLevels = 64;

struct StoredTensor {
  DType dtype = DType::kFloat32;
  std::vector<std::int64_t> dims;
  std::int64_t offset = 0, bytes = 0;
};

/// Walks over the headers, and skips the elements.
class Scanner {
 public:
  explicit Scanner(const ByteSource& source) : source_(source) {}

  std::int64_t bytes_left() const { return source_.size - position_; }

  StoredTensor next(const std::string& name, const Type& declared) {
    name_ = &name;
    expect_sound(number(4) == 0);
    const std::uint64_t levels = number(8);
    expect_sound(levels <= kMostLodLevels);
    for (std::uint64_t level = 0; level < levels; ++level) skip(number(8));
    expect_sound(number(4) == 0);
    const std::uint64_t length = number(4);
    expect_sound(length <= kLongestDescriptor);
    std::string descriptor(length, '\0');
    source_.read(skip(length), descriptor.data(), std::ssize(descriptor));

    StoredTensor tensor = parse(descriptor);
    if (!fits(declared, tensor.dtype, tensor.dims)) {
      fail(ErrorKind::kValue, "{}: these are the parameters of another model: {} is {} here, but {} in the program",
           source_.name, excerpt(name), tensor_text(tensor.dtype, tensor.dims),
           tensor_text(declared.dtype, declared.dims));
    }
    if (tensor.dims.size() != declared.dims.size()) tensor.dims.assign(declared.dims.size(), 1);
    tensor.offset = skip(tensor.bytes);
    return tensor;
  }

 private:
  void expect_sound(bool holds) const {
    if (!holds) fail(ErrorKind::kValue, "{}: the header of {} is damaged", source_.name, excerpt(*name_));
  }

  /// Gives the position before.
  std::int64_t skip(std::uint64_t count) {
    if (count > static_cast<std::uint64_t>(bytes_left())) {
      fail(ErrorKind::kValue, "{}: the file is truncated: it ends after {} bytes, inside {}", source_.name,
           source_.size, excerpt(*name_));
    }
    return std::exchange(position_, position_ + static_cast<std::int64_t>(count));
  }

  std::uint64_t number(int width) {
    std::uint64_t value = 0;
    source_.read(skip(width), reinterpret_cast<char*>(&value), width);
    return value;
  }

  StoredTensor parse(const std::string& descriptor) const {
    using protozero::pbf_wire_type;
    using protozero::tag_and_type;
    StoredTensor tensor;
    std::optional<std::uint64_t> code;
    try {
      for (protozero::pbf_reader reader(descriptor); reader.next();) {
        if (reader.tag_and_type() == tag_and_type(kDTypeField, pbf_wire_type::varint)) {
          code = reader.get_uint64();
        } else if (reader.tag_and_type() == tag_and_type(kSizeField, pbf_wire_type::varint)) {
          tensor.dims.push_back(reader.get_int64());
        } else if (reader.tag_and_type() == tag_and_type(kSizeField, pbf_wire_type::length_delimited)) {
          for (const std::int64_t size : reader.get_packed_int64()) tensor.dims.push_back(size);
        } else {
          reader.skip();
        }
      }
    } catch (const protozero::exception&) {
      expect_sound(false);
    }
    expect_sound(code && std::ssize(tensor.dims) <= kMaxRank);
    const auto dtype = std::ranges::find(kDTypeCodes, *code);
    if (dtype == kDTypeCodes.end()) {
      fail(ErrorKind::kValue, "{}: {} has the unsupported dtype code {}", source_.name, excerpt(*name_), *code);
    }
    tensor.dtype = static_cast<DType>(dtype - kDTypeCodes.begin());
    std::int64_t count = 1;
    for (const std::int64_t size : tensor.dims) {
      expect_sound(size >= 0);
      if (size > kMaxElements / count) {
        fail(ErrorKind::kValue, "{}: {} is {}, past the limit of {} elements", source_.name, excerpt(*name_),
             tensor_text(tensor.dtype, tensor.dims), kMaxElements);
      }
      count *= std::max<std::int64_t>(size, 1);
    }
    tensor.bytes = std::ranges::count(tensor.dims, 0) > 0 ? 0 : count * size_of(tensor.dtype);
    return tensor;
  }

  const ByteSource& source_;
  const std::string* name_ = nullptr;
  std::int64_t position_ = 0;
};

void check_kind(const ByteSource& source) {
  std::string head(std::min(source.size, kHeadBytes), '\0');
  source.read(0, head.data(), std::ssize(head));
  // The first tensor's version. What follows it has errors of its own.
  if (!head.empty() && head.find_first_not_of('\0') >= 4) return;
  fail(ErrorKind::kValue, "{}: not a file of parameters: {}", source.name, describe(kind_of(head)));
}

}  // namespace

bool fits(const Type& declared, DType dtype, const std::vector<std::int64_t>& dims) {
  if (declared.dtype != dtype) return false;
  if (declared.dims.size() + dims.size() == 1) return (dims.empty() ? declared.dims : dims)[0] == 1;
  return std::ranges::equal(declared.dims, dims, [](std::int64_t a, std::int64_t b) { return a < 0 || a == b; });
}

Parameters read_tensors(const ByteSource& source, const std::map<std::string, Type>& declared) {
  if (!declared.empty()) check_kind(source);
  Scanner scanner(source);
  std::vector<StoredTensor> stored;
  for (const auto& [name, type] : declared) {
    require(scanner.bytes_left() > 0,
            "{}: the file is truncated, or holds the parameters of another model: it ends after {} of the {} tensors",
            source.name, stored.size(), declared.size());
    stored.push_back(scanner.next(name, type));
  }
  require(scanner.bytes_left() == 0,
          "{}: these are the parameters of another model: {} bytes follow the {} tensors that the program declares",
          source.name, scanner.bytes_left(), declared.size());

  Parameters parameters;
  for (const auto& entry : declared) {
    const StoredTensor& tensor = stored[parameters.size()];
    Array array = Array::empty(tensor.dtype, Dims(tensor.dims));
    char* const data = array.data();
    source.read(tensor.offset, data, tensor.bytes);
    // Kernels count on a bool being 0 or 1.
    if (tensor.dtype == DType::kBool) std::transform(data, data + tensor.bytes, data, [](char c) { return c != 0; });
    parameters.emplace_hint(parameters.end(), entry.first, std::move(array));
  }
  return parameters;
}

std::string tensor_header(const Array& array) {
  std::string descriptor;
  protozero::pbf_writer writer(descriptor);
  writer.add_uint64(kDTypeField, kDTypeCodes.at(static_cast<std::size_t>(array.dtype)));
  for (const std::int64_t size : array.shape) writer.add_int64(kSizeField, size);
  // Two versions and the number of LoD levels, then the descriptor's length, which fits one byte.
  std::string header(20, '\0');
  header[16] = static_cast<char>(descriptor.size());
  return header + descriptor;
}

}  // namespace piragua::saved

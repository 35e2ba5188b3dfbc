// Multiplies matrices that lie in columns, as cuBLASLt does by default.
#include <cublasLt.h>

#include <cstring>

#include "mock.h"

struct cublasLtContext {};

namespace {

constexpr std::size_t kWorkspaceBytes = 4096;

struct Layout {
  mock::Element element;
  std::int64_t rows, columns, column_stride;
  std::int32_t batch = 1;
  std::int64_t batch_stride = 0;

  std::int64_t at(std::int64_t matrix, std::int64_t row, std::int64_t column, bool is_transposed = false) const {
    return matrix * batch_stride + (is_transposed ? column + row * column_stride : row + column * column_stride);
  }
};

struct Multiplication {
  cublasComputeType_t compute;
  mock::Element scale;
  std::int32_t transposes_a = CUBLAS_OP_N, transposes_b = CUBLAS_OP_N;
};

/// The alignments that were promised go into the algorithm, which holds its caller to them.
struct Preference {
  std::array<std::uint32_t, 4> alignments{256, 256, 256, 256};
  std::uint64_t workspace_bytes = 0;
};

mock::Element element_of(cudaDataType type) {
  return type == CUDA_R_16F    ? mock::Element::kFloat16
         : type == CUDA_R_16BF ? mock::Element::kBFloat16
         : type == CUDA_R_32F  ? mock::Element::kFloat32
                               : mock::Element::kFloat64;
}

template <class Field>
cublasStatus_t set(Field& field, const void* value, std::size_t size) {
  if (size != sizeof(field)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&field, value, size);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Object>
Object& as(void* handle) {
  return *static_cast<Object*>(handle);
}

}  // namespace

#define MOCK_CUBLAS_CALL() \
  if (mock::fails(__func__)) return CUBLAS_STATUS_INTERNAL_ERROR

const char* cublasLtGetStatusName(cublasStatus_t) { return "CUBLAS_STATUS_OF_THE_MOCK"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  MOCK_CUBLAS_CALL();
  *handle = mock::create<cublasLtContext>();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  MOCK_CUBLAS_CALL();
  mock::destroy(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* made, cublasComputeType_t compute, cudaDataType_t scale) {
  MOCK_CUBLAS_CALL();
  *made = reinterpret_cast<cublasLtMatmulDesc_t>(&(*mock::create<Multiplication>() = {compute, element_of(scale)}));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  MOCK_CUBLAS_CALL();
  mock::destroy(&as<Multiplication>(operation));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name,
                                              const void* value, std::size_t size) {
  MOCK_CUBLAS_CALL();
  if (name == CUBLASLT_MATMUL_DESC_TRANSA) return set(as<Multiplication>(operation).transposes_a, value, size);
  if (name == CUBLASLT_MATMUL_DESC_TRANSB) return set(as<Multiplication>(operation).transposes_b, value, size);
  return CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* made, cudaDataType type, std::uint64_t rows,
                                          std::uint64_t columns, std::int64_t column_stride) {
  MOCK_CUBLAS_CALL();
  const Layout layout{element_of(type), static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns),
                      column_stride};
  if (column_stride < layout.rows) return CUBLAS_STATUS_INVALID_VALUE;
  *made = reinterpret_cast<cublasLtMatrixLayout_t>(&(*mock::create<Layout>() = layout));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  MOCK_CUBLAS_CALL();
  mock::destroy(&as<Layout>(layout));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name,
                                                const void* value, std::size_t size) {
  MOCK_CUBLAS_CALL();
  if (name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return set(as<Layout>(layout).batch, value, size);
  if (name == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET) return set(as<Layout>(layout).batch_stride, value, size);
  return CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* made) {
  MOCK_CUBLAS_CALL();
  *made = reinterpret_cast<cublasLtMatmulPreference_t>(mock::create<Preference>());
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  MOCK_CUBLAS_CALL();
  mock::destroy(&as<Preference>(preference));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t name, const void* value,
                                                    std::size_t size) {
  MOCK_CUBLAS_CALL();
  auto& wishes = as<Preference>(preference);
  if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return set(wishes.workspace_bytes, value, size);
  if (name == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return set(mock::state().reduction_schemes, value, size);
  return set(wishes.alignments.at(name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES), value, size);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[], int* count) {
  MOCK_CUBLAS_CALL();
  *count = mock::state().has_algorithm ? 1 : 0;
  const auto& wishes = as<Preference>(preference);
  results[0] = {.workspaceSize = wishes.workspace_bytes >= kWorkspaceBytes ? kWorkspaceBytes : 0};
  for (int i = 0; i < 4; ++i) results[0].algo.data[i] = wishes.alignments[i];
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t stream) {
  MOCK_CUBLAS_CALL();
  const auto how = as<Multiplication>(operation);
  const Layout left = as<Layout>(a_layout), right = as<Layout>(b_layout), out = as<Layout>(d_layout);
  const bool turns_a = how.transposes_a == CUBLAS_OP_T, turns_b = how.transposes_b == CUBLAS_OP_T;
  const std::int64_t terms = turns_a ? left.rows : left.columns;
  bool is_valid = (turns_a ? left.columns : left.rows) == out.rows && (turns_b ? right.columns : right.rows) == terms &&
                  (turns_b ? right.rows : right.columns) == out.columns && left.batch == out.batch &&
                  right.batch == out.batch && mock::read(beta, how.scale, 0) == 0 &&
                  workspace_bytes >= kWorkspaceBytes && mock::is_allocated(workspace, workspace_bytes);
  const void* pointers[] = {a, b, c, d};
  for (int i = 0; i < 4; ++i) is_valid &= reinterpret_cast<std::uintptr_t>(pointers[i]) % algorithm->data[i] == 0;
  if (!is_valid) return CUBLAS_STATUS_INVALID_VALUE;
  mock::state().compute_type = how.compute;
  mock::enqueue(stream, [=, factor = mock::read(alpha, how.scale, 0)] {
    for (std::int64_t point = 0; point < out.batch * out.rows * out.columns; ++point) {
      const std::int64_t matrix = point / (out.rows * out.columns), i = point % out.rows;
      const std::int64_t j = point / out.rows % out.columns;
      double sum = 0;
      for (std::int64_t k = 0; k < terms; ++k) {
        sum += mock::read(a, left.element, left.at(matrix, i, k, turns_a)) *
               mock::read(b, right.element, right.at(matrix, k, j, turns_b));
      }
      mock::write(d, out.element, out.at(matrix, i, j), factor * sum);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

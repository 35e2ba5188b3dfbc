// Matrix products, by cuBLASLt.
#include <cublasLt.h>

#include <limits>
#include <optional>
#include <utility>

#include "driver.h"
#include "library_calls.h"

namespace piragua::cuda {

template <>
void check(cublasStatus_t status, const char* function);

namespace {

constexpr std::uint64_t kMostProductWorkspace = std::uint64_t{32} << 20;

struct CublasLt {
  Library library{"libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR), "install cuBLAS for faster products"};
  PIRAGUA_IMPORT(cublasLtCreate);
  PIRAGUA_IMPORT(cublasLtDestroy);
  PIRAGUA_IMPORT(cublasLtGetStatusName);
  PIRAGUA_IMPORT(cublasLtMatmulDescCreate);
  PIRAGUA_IMPORT(cublasLtMatmulDescDestroy);
  PIRAGUA_IMPORT(cublasLtMatmulDescSetAttribute);
  PIRAGUA_IMPORT(cublasLtMatrixLayoutCreate);
  PIRAGUA_IMPORT(cublasLtMatrixLayoutDestroy);
  PIRAGUA_IMPORT(cublasLtMatrixLayoutSetAttribute);
  PIRAGUA_IMPORT(cublasLtMatmulPreferenceCreate);
  PIRAGUA_IMPORT(cublasLtMatmulPreferenceDestroy);
  PIRAGUA_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  PIRAGUA_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  PIRAGUA_IMPORT(cublasLtMatmul);
};

const CublasLt& cublas() { return optional_table<CublasLt>(); }

cudaDataType_t cublas_type(PiraguaElement element) {
  switch (element) {
    case PIRAGUA_FLOAT16:
      return CUDA_R_16F;
    case PIRAGUA_BFLOAT16:
      return CUDA_R_16BF;
    case PIRAGUA_FLOAT32:
      return CUDA_R_32F;
    case PIRAGUA_FLOAT64:
      return CUDA_R_64F;
  }
  decline("cuBLASLt has no such element type");
}

/// A batch of matrices as cuBLAS sees them: each column is dense.
struct Columns {
  cudaDataType_t type;
  std::int64_t batch, rows, columns, batch_stride, column_stride;
  std::uint32_t alignment;
  /// These are the transposes of the operand's matrices.
  bool is_transposed = false;
};

PiraguaTensor transposed(PiraguaTensor x) {
  std::swap(x.sizes[1], x.sizes[2]);
  std::swap(x.strides[1], x.strides[2]);
  return x;
}

std::optional<Columns> as_columns(const PiraguaTensor& x) {
  const std::int64_t batch = x.sizes[0], rows = x.sizes[1], columns = x.sizes[2];
  // The stride of an axis of size 1 means nothing.
  const std::int64_t batch_stride = batch == 1 ? 0 : x.strides[0], column_stride = columns == 1 ? rows : x.strides[2];
  if ((rows != 1 && x.strides[1] != 1) || column_stride < rows || batch_stride < 0) return std::nullopt;
  const std::int64_t element_bytes = is_half(x.element) ? 2 : x.element == PIRAGUA_FLOAT32 ? 4 : 8;
  const auto steps = static_cast<std::uint64_t>((batch_stride | column_stride) * element_bytes);
  return Columns{
      cublas_type(x.element), batch, rows, columns, batch_stride, column_stride, alignment_of(x.address | steps, 256)};
}

Columns as_operand(const PiraguaTensor& x) {
  if (const std::optional<Columns> plain = as_columns(x)) return *plain;
  std::optional<Columns> turned = as_columns(transposed(x));
  if (!turned) decline("cuBLASLt needs each operand's rows or columns to be dense");
  turned->is_transposed = true;
  return *turned;
}

struct Product {
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t a = nullptr, b = nullptr, out = nullptr;
  cublasLtMatmulHeuristicResult_t choice{};
  std::vector<Owner> owners;

  Product(cublasLtHandle_t handle, const Columns& left, const Columns& right, const Columns& result,
          cublasComputeType_t compute) {
    const CublasLt& lt = cublas();
    lt.cublasLtMatmulDescCreate(&operation, compute, compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F);
    owners.push_back(on_release([made = operation] { cublas().cublasLtMatmulDescDestroy(made); }));
    const auto orient = [&](cublasLtMatmulDescAttributes_t attribute, const Columns& operand) {
      const std::int32_t value = operand.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
      lt.cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof(value));
    };
    orient(CUBLASLT_MATMUL_DESC_TRANSA, left);
    orient(CUBLASLT_MATMUL_DESC_TRANSB, right);
    a = layout_of(left);
    b = layout_of(right);
    out = layout_of(result);

    cublasLtMatmulPreference_t preference = nullptr;
    lt.cublasLtMatmulPreferenceCreate(&preference);
    const Owner owner = on_release([&] { lt.cublasLtMatmulPreferenceDestroy(preference); });
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      lt.cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(value));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostProductWorkspace);
    // The other schemes for a split sum would round its parts to halves.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, left.alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, right.alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, result.alignment);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, result.alignment);
    int found = 0;
    lt.cublasLtMatmulAlgoGetHeuristic(handle, operation, a, b, out, out, preference, 1, &choice, &found);
    if (found == 0 || choice.state != CUBLAS_STATUS_SUCCESS) decline("cuBLASLt has no algorithm for this product");
  }

  cublasLtMatrixLayout_t layout_of(const Columns& x) {
    const CublasLt& lt = cublas();
    cublasLtMatrixLayout_t layout = nullptr;
    lt.cublasLtMatrixLayoutCreate(&layout, x.type, x.rows, x.columns, x.column_stride);
    owners.push_back(on_release([layout] { cublas().cublasLtMatrixLayoutDestroy(layout); }));
    const auto batch = static_cast<std::int32_t>(x.batch);
    lt.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof(batch));
    lt.cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &x.batch_stride,
                                        sizeof(x.batch_stride));
    return layout;
  }
};

cublasLtHandle_t cublas_handle(LibraryState& state) {
  if (!state.handle) {
    cublasLtHandle_t handle = nullptr;
    cublas().cublasLtCreate(&handle);
    state.handle_owner = on_release([handle] { cublas().cublasLtDestroy(handle); });
    state.handle = handle;
  }
  return static_cast<cublasLtHandle_t>(state.handle);
}

void multiply(PiraguaStream& stream, PiraguaMatmul call) {
  const PiraguaElement element = call.a.element;
  const bool is_widened = is_half(element) && call.out.element == PIRAGUA_FLOAT32;
  if (call.b.element != element || (call.out.element != element && !is_widened)) {
    decline("cuBLASLt does not mix these element types");
  }
  if (call.out.sizes[0] > std::numeric_limits<std::int32_t>::max()) decline("the batch is too large for cuBLASLt");
  // A result in rows is the transpose of the product of the transposes, in columns.
  if (!as_columns(call.out)) call = {transposed(call.b), transposed(call.a), transposed(call.out), call.allow_tf32};
  const std::optional<Columns> out = as_columns(call.out);
  if (!out) decline("cuBLASLt needs the result's rows or columns to be dense");
  const Columns a = as_operand(call.a), b = as_operand(call.b);

  // Halves go to the tensor cores under the plain float32 type too, and float32 does only if it is asked for.
  const bool is_double = element == PIRAGUA_FLOAT64, is_tf32 = element == PIRAGUA_FLOAT32 && call.allow_tf32;
  const cublasComputeType_t compute = is_double ? CUBLAS_COMPUTE_64F
                                      : is_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                : CUBLAS_COMPUTE_32F;
  std::vector<std::int64_t> key{compute};
  for (const Columns& x : {a, b, *out}) {
    key.insert(key.end(),
               {x.type, x.batch, x.rows, x.columns, x.batch_stride, x.column_stride, x.alignment, x.is_transposed});
  }
  const cublasLtHandle_t handle = cublas_handle(stream.cublas);
  const auto& plan = *static_cast<const Product*>(
      plan_for(stream, stream.cublas, key, [&] { return std::make_shared<Product>(handle, a, b, *out, compute); }));

  static constexpr float kFloats[] = {1, 0};
  static constexpr double kDoubles[] = {1, 0};
  const auto factor = [&](int which) -> const void* {
    if (is_double) return &kDoubles[which];
    return &kFloats[which];
  };
  void* result = pointer_to(call.out.address);
  const std::size_t bytes = plan.choice.workspaceSize;
  cublas().cublasLtMatmul(handle, plan.operation, factor(0), pointer_to(call.a.address), plan.a,
                          pointer_to(call.b.address), plan.b, factor(1), result, plan.out, result, plan.out,
                          &plan.choice.algo, workspace_of(stream, bytes), bytes, stream.handle);
}

}  // namespace

template <>
void check(cublasStatus_t status, const char* function) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Failure(std::string(function) + " failed: " + cublas().cublasLtGetStatusName.result(status),
                status == CUBLAS_STATUS_NOT_SUPPORTED  ? PIRAGUA_UNSUPPORTED
                : status == CUBLAS_STATUS_ALLOC_FAILED ? PIRAGUA_OUT_OF_MEMORY
                                                       : PIRAGUA_FAILED);
}

PiraguaStatus matmul(PiraguaStream* stream, const PiraguaMatmul* call) {
  return on_device(*stream->device, [&](const Driver&) { multiply(*stream, *call); });
}

}  // namespace piragua::cuda

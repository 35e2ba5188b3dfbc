#include "distributed/mpi.h"

#include <dlfcn.h>

#include <array>

#include "base/error.h"
#include "runtime/float_mode.h"

namespace piragua::distributed {
namespace {

Mpi loaded_mpi;

void* mpi_symbol(void* library, const char* name) {
  void* found = dlsym(library, name);
  if (!found) fail(ErrorKind::kRuntime, "the MPI library has no {}; one of MPI 3.0 or later is needed", name);
  return found;
}

template <class... Functions>
void find_mpi_functions(void* library, Functions&... functions) {
  ((functions.address = reinterpret_cast<decltype(functions.address)>(mpi_symbol(library, functions.name))), ...);
}

/// Open MPI's handles are the addresses of its objects; the MPICH ABI fixes numbers.
void find_mpi_constants(void* library, bool is_open_mpi, Mpi& table) {
  const auto handle = [&](const char* object, MpiHandle number) {
    return is_open_mpi ? reinterpret_cast<MpiHandle>(mpi_symbol(library, object)) : number;
  };
  table.world = handle("ompi_mpi_comm_world", 0x44000000);
  table.errors_return = handle("ompi_mpi_errors_return", 0x54000001);
  table.byte = handle("ompi_mpi_byte", 0x4c00010d);
  table.int32 = handle("ompi_mpi_int32_t", 0x4c000439);
  table.int64 = handle("ompi_mpi_int64_t", 0x4c00083a);
  table.float32 = handle("ompi_mpi_float", 0x4c00040a);
  table.float64 = handle("ompi_mpi_double", 0x4c00080b);
  table.max = handle("ompi_mpi_op_max", 0x58000001);
  table.min = handle("ompi_mpi_op_min", 0x58000002);
  table.sum = handle("ompi_mpi_op_sum", 0x58000003);
  table.product = handle("ompi_mpi_op_prod", 0x58000004);
  table.in_place = reinterpret_cast<void*>(std::intptr_t{is_open_mpi ? 1 : -1});
  table.status_ignore = reinterpret_cast<void*>(std::intptr_t{is_open_mpi ? 0 : 1});
}

}  // namespace

void load_mpi(const std::string& path) {
  const StandardFloatMode standard;
  // Open MPI's own plug-ins look for its symbols in the global scope.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (!library) fail(ErrorKind::kRuntime, "the MPI library could not be loaded: {}", dlerror());
  if (!dlsym(library, "MPI_Init_thread")) fail(ErrorKind::kRuntime, "{} is not an MPI library", path);
  const bool is_open_mpi = dlsym(library, "ompi_mpi_comm_world") != nullptr;
  // The MPICH ABI's header refers to this function.
  if (!is_open_mpi && !dlsym(library, "MPIR_Dup_fn")) {
    fail(ErrorKind::kRuntime, "{} is neither Open MPI nor of the MPICH ABI (MPICH, Intel MPI, MVAPICH, Cray MPI)",
         path);
  }
  Mpi table;
  find_mpi_functions(library, table.initialized, table.query_thread, table.init_thread, table.finalize,
                     table.error_string, table.comm_rank, table.comm_size, table.comm_split, table.set_errhandler,
                     table.test, table.all_reduce, table.reduce_scatter, table.reduce, table.all_gather,
                     table.broadcast, table.scatter, table.send, table.receive);
  find_mpi_constants(library, is_open_mpi, table);
  loaded_mpi = table;
}

const Mpi& mpi() { return loaded_mpi; }

void raise_mpi_error(const char* function, int code) {
  // More than either ABI's MPI_MAX_ERROR_STRING.
  std::array<char, 2048> text{};
  int length = 0;
  loaded_mpi.error_string.address(code, text.data(), &length);
  fail(ErrorKind::kRuntime, "{} failed: {}", function, text.data());
}

}  // namespace piragua::distributed

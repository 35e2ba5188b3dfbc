#pragma once

// The little of MPI that is used, from a library that is opened at run time. Building needs no MPI.

#include <cstdint>
#include <string>

namespace piragua::distributed {

/// An int in the MPICH ABI, and a pointer in Open MPI's. Either is passed as one little-endian word, so a handle that
/// MPI is to write must start as 0.
using MpiHandle = std::uintptr_t;

[[noreturn]] void raise_mpi_error(const char* function, int code);

/// A call raises RuntimeError if it fails.
template <class... Parameters>
struct MpiFunction {
  const char* name;
  int (*address)(Parameters...) = nullptr;

  void operator()(Parameters... arguments) const {
    if (const int code = address(arguments...); code != 0) raise_mpi_error(name, code);
  }
};

struct Mpi {
  using Handle = MpiHandle;

  MpiFunction<int*> initialized{"MPI_Initialized"}, query_thread{"MPI_Query_thread"};
  MpiFunction<int*, char***, int, int*> init_thread{"MPI_Init_thread"};
  MpiFunction<> finalize{"MPI_Finalize"};
  MpiFunction<int, char*, int*> error_string{"MPI_Error_string"};
  MpiFunction<Handle, int*> comm_rank{"MPI_Comm_rank"}, comm_size{"MPI_Comm_size"};
  MpiFunction<Handle, int, int, Handle*> comm_split{"MPI_Comm_split"};
  MpiFunction<Handle, Handle> set_errhandler{"MPI_Comm_set_errhandler"};
  MpiFunction<Handle*, int*, void*> test{"MPI_Test"};
  MpiFunction<const void*, void*, int, Handle, Handle, Handle, Handle*> all_reduce{"MPI_Iallreduce"},
      reduce_scatter{"MPI_Ireduce_scatter_block"};
  MpiFunction<const void*, void*, int, Handle, Handle, int, Handle, Handle*> reduce{"MPI_Ireduce"};
  MpiFunction<const void*, int, Handle, void*, int, Handle, Handle, Handle*> all_gather{"MPI_Iallgather"};
  MpiFunction<void*, int, Handle, int, Handle, Handle*> broadcast{"MPI_Ibcast"};
  MpiFunction<const void*, int, Handle, void*, int, Handle, int, Handle, Handle*> scatter{"MPI_Iscatter"};
  MpiFunction<void*, int, Handle, int, int, Handle, Handle*> send{"MPI_Isend"}, receive{"MPI_Irecv"};

  Handle world = 0, errors_return = 0;
  Handle byte = 0, int32 = 0, int64 = 0, float32 = 0, float64 = 0;
  Handle sum = 0, max = 0, min = 0, product = 0;
  void *in_place = nullptr, *status_ignore = nullptr;
  static constexpr int kUndefined = -32766, kThreadSerialized = 2;
};

/// Raises RuntimeError unless it is a library of the MPICH ABI, or Open MPI. It stays open.
void load_mpi(const std::string& path);

/// After `load_mpi`.
const Mpi& mpi();

}  // namespace piragua::distributed

#pragma once

// The `run` functions of the external matrix primitives. Their operands have one batch shape.

namespace piragua {
struct HostCall;
}

namespace piragua::linalg {

/// x -> factors, pivots counted from 1, info.
void run_lu(HostCall& call);
/// pivots -> the order of the rows that they make, and its inverse.
void run_pivot_order(HostCall& call);
/// a, b -> x.
void run_solve(HostCall& call);
void run_triangular_solve(HostCall& call);
/// x -> the lower factor.
void run_cholesky(HostCall& call);
/// x -> q, r.
void run_qr(HostCall& call);
/// x -> s, and u and vh if they are among the results.
void run_svd(HostCall& call);
/// x -> values, and vectors if they are among the results.
void run_eigh(HostCall& call);
void run_eig(HostCall& call);
/// a, b, rcond -> x, rank, singular values. What the driver does not compute is zero.
void run_lstsq(HostCall& call);
/// x -> exp(x), in double precision only.
void run_matrix_exp(HostCall& call);

}  // namespace piragua::linalg

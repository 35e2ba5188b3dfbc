"""Special functions."""

from piragua import _C_ops
from piragua._typing import Tensor
from piragua.tensor._elementwise import binary, unary

__all__ = [
    "digamma",
    "digamma_",
    "erfinv",
    "erfinv_",
    "gammainc",
    "gammainc_",
    "gammaincc",
    "gammaincc_",
    "gammaln",
    "gammaln_",
    "i0",
    "i0_",
    "i0e",
    "i1",
    "i1e",
    "lgamma",
    "lgamma_",
    "multigammaln",
    "multigammaln_",
    "polygamma",
    "polygamma_",
]

erfinv = unary("erfinv", "The inverse of the error function.")
erfinv_ = unary("erfinv_")
lgamma = unary("lgamma", "The logarithm of the magnitude of the gamma function.")
lgamma_ = unary("lgamma_")
gammaln = unary("gammaln", "The logarithm of the magnitude of the gamma function.")
gammaln_ = unary("gammaln_")
digamma = unary("digamma", "The derivative of `lgamma`.")
digamma_ = unary("digamma_")
gammainc = binary("gammainc", "The share of the integral for gamma(x) that lies below `y`. Only `y` gets a gradient.")
gammainc_ = binary("gammainc_")
gammaincc = binary("gammaincc", "1 - gammainc(x, y), accurate where it is small. Only `y` gets a gradient.")
gammaincc_ = binary("gammaincc_")
i0 = unary("i0", "The modified Bessel function of the first kind and of order 0.")
i0_ = unary("i0_")
i0e = unary("i0e", "i0(x) * exp(-|x|), without overflow.")
i1 = unary("i1", "The modified Bessel function of the first kind and of order 1.")
i1e = unary("i1e", "i1(x) * exp(-|x|), without overflow.")


def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """The n-th derivative of `digamma`."""
    return _C_ops.polygamma(x, n)


def polygamma_(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """`polygamma`, written into `x`."""
    return _C_ops.polygamma_(x, n)


def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """The logarithm of the gamma function of `p` dimensions."""
    return _C_ops.multigammaln(x, p)


def multigammaln_(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """`multigammaln`, written into `x`."""
    return _C_ops.multigammaln_(x, p)

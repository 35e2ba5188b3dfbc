"""The release of Paddle that programs may expect, and Piragua's own."""

# The build reads this line: it is the version of the wheel and of the C++ library too.
piragua = "0.1.0"

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
# Paddle's word for a build that does not record it.
commit = "Unknown"


class _CallableText(str):
    """Programs both call `version.cuda` and compare it."""

    def __call__(self) -> str:
        return str(self)


# The versions of the libraries in this build. Each has Paddle's word for none.
cuda = cudnn = cinn = xpu = xpu_xre = xpu_xccl = xpu_xhpc = _CallableText("False")
nccl = _CallableText("0")
tensorrt = _CallableText("None")
mkl = _CallableText("OFF")
hip = None
cuda_version, cudnn_version, nccl_version, with_mkl = cuda(), cudnn(), nccl(), mkl()


def cuda_archs() -> list[int]:
    """The GPU architectures that this build has code for."""
    return []


def show() -> None:
    print(f"piragua: {piragua}\nfull_version: {full_version}\ncuda: {cuda()}\ncudnn: {cudnn()}")

"""The release of Paddle that programs may expect, and Piragua's own."""

piragua = "0.1.0"

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
# Paddle's word for a build that does not record it.
commit = "Unknown"


def cuda() -> str:
    """The CUDA version of this build. Paddle's word for none is "False"."""
    return "False"


def cudnn() -> str:
    """The cuDNN version of this build. Paddle's word for none is "False"."""
    return "False"


def show() -> None:
    print(f"piragua: {piragua}\nfull_version: {full_version}\ncuda: {cuda()}\ncudnn: {cudnn()}")

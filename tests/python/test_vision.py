"""What parity/cases/vision.py cannot compare with Paddle: arrays without OpenCV, files, and bad input."""

import gzip
import io
import pickle
import pickletools
import subprocess
import sys
import tarfile

import numpy as np
import pytest
from PIL import Image

import piragua as paddle
from piragua.vision import datasets, models, ops
from piragua.vision import transforms as T

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
# Smooth, so that filters of different kinds nearly agree.
RAMP = (np.arange(12)[:, None, None] * [2, 5, 1] + np.arange(16)[:, None] * [6, 1, 3] + [9, 90, 40]).astype(np.uint8)

# The transform, the image, and how many levels the result may be from Pillow's.
AS_PILLOW = {
    "hflip": (T.hflip, PIXELS, 0),
    "vflip": (T.vflip, PIXELS, 0),
    "pad": (lambda image: T.pad(image, (1, 2, 3, 4), 7), PIXELS, 0),
    "colored pad": (lambda image: T.pad(image, 1, (7, 8, 9)), PIXELS, 0),
    "symmetric": (lambda image: T.pad(image, 3, padding_mode="symmetric"), PIXELS, 0),
    "enlarge": (lambda image: T.resize(image, 21), PIXELS, 1),
    "nearest": (lambda image: T.resize(image, (24, 48), "nearest"), PIXELS, 0),
    "bicubic": (lambda image: T.resize(image, (17, 19), "bicubic"), RAMP, 2),
    "brightness": (lambda image: T.adjust_brightness(image, 1.3), PIXELS, 1),
    "gray": (lambda image: T.to_grayscale(image, 3), PIXELS, 1),
    "affine": (lambda image: T.affine(image, 90, (2, -1), 1, 0, fill=9, center=(5, 6)), PIXELS, 0),
}


@pytest.mark.parametrize(("transform", "pixels", "levels"), AS_PILLOW.values(), ids=AS_PILLOW)
def test_arrays_and_byte_tensors_agree_with_pillow(transform, pixels, levels):
    expected = np.asarray(transform(Image.fromarray(pixels)))
    from_tensor = transform(paddle.to_tensor(pixels.transpose(2, 0, 1))).numpy().transpose(1, 2, 0)
    for result in (transform(pixels), from_tensor):
        assert (result.dtype, result.shape) == (np.uint8, expected.shape)
        assert np.abs(result.astype(int) - expected).max() <= levels


def test_colors_and_turns_of_arrays():
    blue = np.full((1, 1, 3), (255, 0, 0), np.uint8)
    np.testing.assert_allclose(T.adjust_hue(blue, 1 / 3)[0, 0], (0, 0, 255), atol=8)
    assert T.adjust_saturation(blue, 0).tolist() == [[[29] * 3]]
    assert T.adjust_contrast(blue, 0.5).tolist() == [[[164, 37, 37]]]
    np.testing.assert_array_equal(T.rotate(PIXELS[:, :12], 90, center=(5.5, 5.5)), np.rot90(PIXELS[:, :12]))
    assert T.resize(np.array([[0, 10, 20, 90]], np.uint8), (1, 1)).tolist() == [[15]]
    square = [[0, 0], [4, 0], [4, 4], [0, 4]]
    np.testing.assert_array_equal(T.perspective(PIXELS, square, np.add(square, [2, 0]))[:, 2:], PIXELS[:, :-2])


@pytest.mark.parametrize("shape", [(12, 16), (12, 16, 1)])
def test_gray_arrays_keep_their_axes(shape):
    steps = [T.RandomHorizontalFlip(1), T.Pad(1), T.RandomResizedCrop(8), T.ColorJitter(*[0.2] * 4), T.RandomErasing(1)]
    assert T.Compose([*steps, T.RandomRotation(9)])(PIXELS[..., 0].reshape(shape)).shape == (8, 8, *shape[2:])


def test_arrays_need_neither_pillow_nor_opencv():
    program = (
        "import sys; sys.modules.update(PIL=None, cv2=None); import numpy as np; from piragua.vision import *\n"
        "from piragua.vision.transforms import *\n"
        "steps = [Resize(6), RandomCrop(4, 1), RandomHorizontalFlip(1), ToTensor(), Normalize(0.5, 0.5)]\n"
        "print(Compose(steps)(np.zeros((9, 8, 3), 'uint8')).shape[:]); image_load('a.png')"
    )
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "[3, 4, 4]" in process.stdout
    assert "pip install pillow" in process.stderr


def test_keys_choose_the_fields():
    class Shift(T.BaseTransform):
        def _get_params(self, inputs):
            return len(inputs)

        def _apply_image(self, image):
            return image + self.params

        def _apply_boxes(self, boxes):
            return boxes - self.params

    assert Shift(keys=("boxes", "image"))((10, 20, "label")) == (7, 23, "label")
    with pytest.raises(NotImplementedError, match="_apply_depth"):
        Shift(keys=["depth"])


def test_a_program_takes_fixed_transforms_and_refuses_random_ones(run):
    x = paddle.static.data("x", [3, 12, 16])
    planes = PIXELS.transpose(2, 0, 1).astype("float32")
    [result] = run(T.Compose([T.CenterCrop(10), T.Normalize(1, 2)])(x), x=planes)
    np.testing.assert_array_equal(result, (planes[:, 1:11, 3:13] - 1) / 2)
    with pytest.raises(NotImplementedError, match="each run"):
        T.RandomHorizontalFlip()(x)


def pooled(boxes, counts):
    return ops.roi_align(paddle.ones([1, 1, 4, 4]), paddle.to_tensor(boxes, "float32"), paddle.to_tensor(counts), 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.RandomCrop(14)(PIXELS), "14 by 14 does not fit in an image of 12 by 16"),
        (lambda: T.center_crop(PIXELS, 14), "does not fit"),
        (lambda: T.normalize(PIXELS, [0] * 3, [1] * 3), r"3 means do not suit .*\[12, 16, 3\] as 'CHW'"),
        (lambda: T.resize(PIXELS, 4, "cubic"), "not 'cubic'"),
        (lambda: T.HueTransform(0.7), "0.7"),
        (lambda: pooled([[0, 0, 1, 1]], [2]), "add up"),
        (lambda: pooled([[0, 0, 1, 1]], [0, 1]), "one count for each image"),
        (lambda: pooled([[0, 0, np.inf, 1]], [1]), "finite"),
        (lambda: ops.nms(paddle.ones([3, 5])), "four numbers"),
        (lambda: ops.nms(paddle.ones([3, 4]), scores=paddle.ones([2])), "do not suit"),
        (lambda: ops.deform_conv2d(*map(paddle.ones, [[1, 1, 4, 4], [1, 18, 4, 4], [1, 1, 3, 3]])), "'offset'"),
        (lambda: ops.decode_jpeg(paddle.zeros([9], "uint8")), "not a whole JPEG"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_huge_box_costs_no_more_than_its_image():
    assert float(pooled([[-1e12, 0.5, 1e12, 3.5]], [1])) == pytest.approx(5 / 2e12, rel=0.3, abs=0)


def test_pretrained_weights_are_loaded(tmp_path, monkeypatch):
    asked, file = [], str(tmp_path / "weights.pdparams")
    paddle.save({"classifier.3.bias": paddle.full([2], 7.0)}, file)
    monkeypatch.setattr(paddle.utils.download, "get_weights_path_from_url", lambda *how: asked.append(how) or file)
    with pytest.warns(UserWarning):
        model = models.mobilenet_v3_small(pretrained=True, num_classes=2)
    assert model.classifier[3].bias.tolist() == [7, 7]
    assert asked == [models.mobilenetv3.model_urls["mobilenet_v3_small_x1.0"]]
    with pytest.raises(AssertionError, match=r"no pretrained weights for mobilenetv1_0\.25"):
        models.mobilenet_v1(pretrained=True, scale=0.25)


def test_folders_as_people_keep_them(tmp_path):
    for name, mode in {
        "dog/b.PNG": "RGBA",
        "dog/more/a é.bmp": "P",
        "cat/1.JPG": "L",
        ".ipynb_checkpoints/c.png": "L",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(RAMP).convert(mode).save(tmp_path / name)
    for litter in ("cat/._1.JPG", "cat/Thumbs.db", ".DS_Store"):
        (tmp_path / litter).write_bytes(b"\0")
    found = datasets.DatasetFolder(tmp_path, transform=T.ToTensor())
    [(images, labels)] = paddle.io.DataLoader(found, batch_size=3)
    assert (found.classes, labels.tolist(), images.shape) == (["cat", "dog"], [0, 1, 1], [3, 3, 12, 16])
    [[image]] = datasets.ImageFolder(tmp_path, is_valid_file=lambda path: "b.PNG" in path)
    np.testing.assert_array_equal(image, RAMP)

    jpeg = tmp_path / "cat/1.JPG"
    assert ops.decode_jpeg(ops.read_file(jpeg)).shape == [1, 12, 16]
    planes = ops.decode_jpeg(ops.read_file(jpeg), "rgb").numpy()
    np.testing.assert_array_equal(planes, paddle.vision.image_load(jpeg, "tensor").numpy())
    jpeg.write_bytes(jpeg.read_bytes()[:-9])
    with pytest.raises(OSError, match=r"1\.JPG"):
        found[0]


@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_mnist_files(tmp_path, pack):
    digits = np.resize(PIXELS, (3, 28, 28))
    images, labels = tmp_path / "images.gz", tmp_path / "labels.gz"
    images.write_bytes(pack(np.array([2051, 3, 28, 28], ">u4").tobytes() + digits.tobytes()))
    labels.write_bytes(pack(np.array([2049, 3], ">u4").tobytes() + bytes([7, 0, 4])))
    for backend, dtype in (("pil", "uint8"), ("cv2", "float32")):
        image, label = datasets.MNIST(images, labels, backend=backend)[2]
        np.testing.assert_array_equal(np.asarray(image), digits[2].astype(dtype), strict=True)
        np.testing.assert_array_equal(label, np.array([4]), strict=True)
    with pytest.raises(ValueError, match=r"labels\.gz is not an IDX file of images"):
        datasets.MNIST(labels, images)
    images.write_bytes(images.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"images\.gz"):
        datasets.MNIST(images, labels)


def as_python_2_pickles(batch):
    data = bytearray(pickle.dumps(batch, 3))
    for op, _, position in pickletools.genops(bytes(data)):
        data[position] = {"SHORT_BINBYTES": ord("U"), "BINBYTES": ord("T")}.get(op.name, data[position])
    return data


def test_cifar_archives(tmp_path):
    def archive(**batches):
        with tarfile.open(tmp_path / "cifar.tgz", "w:gz") as members:
            for name, batch in batches.items():
                member = tarfile.TarInfo(f"cifar/{name}")
                data = as_python_2_pickles(batch) if name.endswith("2") else pickle.dumps(batch)
                member.size = len(data)
                members.addfile(member, io.BytesIO(data))
        return tmp_path / "cifar.tgz"

    rows = np.resize(PIXELS, (2, 3072))
    file = archive(data_batch_2={b"data": rows, b"labels": [3, 4]}, data_batch_1={b"data": rows[:1], b"labels": [9]})
    found = datasets.Cifar10(file)
    assert [int(label) for _, label in found] == [9, 3, 4]
    np.testing.assert_array_equal(found[2][0], rows[1].reshape(3, 32, 32).transpose(1, 2, 0))
    with pytest.raises(ValueError, match=r"cifar\.tgz cannot be read as Cifar100"):
        datasets.Cifar100(file)
    with pytest.raises(ValueError, match=r"builtins\.print"):
        datasets.Cifar10(archive(data_batch_1=print))

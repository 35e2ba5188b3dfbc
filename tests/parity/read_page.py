"""A user's program for the paddleocr package: `read_page.py MODELS RESULT.json` renders a page and reads it."""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

# Each text with its angle.
LINES = {
    "Saved models run unchanged": 0,
    "Invoice 2048, due on 17 March": 180,
    "Total amount: 315.60": 0,
    "Thank you for your order": 180,
}


def forbid_connections(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise PermissionError("every model is in a local folder, so nothing may be fetched")


def render_page():
    page = Image.new("RGB", (512, 64 * len(LINES)), "white")
    for number, (text, angle) in enumerate(LINES.items()):
        strip = Image.new("RGB", (512, 64), "white")
        ImageDraw.Draw(strip).text((24, 14), text, "black", ImageFont.load_default(28))
        page.paste(strip.rotate(angle), (0, 64 * number))
    return np.array(page)


def main(models, result_file):
    sys.addaudithook(forbid_connections)
    import paddle
    from paddleocr import PaddleOCR

    is_piragua = hasattr(paddle.version, "piragua")
    reader = PaddleOCR(
        text_detection_model_name="PP-OCRv3_mobile_det",
        text_detection_model_dir=str(models / "ch_PP-OCRv3_det"),
        textline_orientation_model_name="PP-LCNet_x0_25_textline_ori",
        textline_orientation_model_dir=str(models / "PP-LCNet_x0_25_textline_ori"),
        text_recognition_model_name="PP-OCRv5_mobile_rec",
        text_recognition_model_dir=str(models / "PP-OCRv5_mobile_rec"),
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        # Paddle's plain kernels are the reference. Piragua gets the package's default.
        enable_mkldnn=is_piragua,
    )
    (page,) = reader.predict(render_page())
    result = {
        "is_piragua": is_piragua,
        "boxes": np.array(page["dt_polys"]).tolist(),
        "angles": [int(angle) for angle in page["textline_orientation_angles"]],
        "texts": list(page["rec_texts"]),
        "scores": [float(score) for score in page["rec_scores"]],
    }
    result_file.write_text(json.dumps(result))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""Trains a character-level LSTM on a text, by default this project's licence, and writes more in its manner.

The training step, with its backward pass, clipping and schedule, is one compiled program. So is the sampling loop,
which stops when the characters that it draws say so.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import piragua as paddle
import piragua.nn.functional as F

Tensor = Any
LICENSE = Path(__file__).resolve().parents[1] / "LICENSE"
BATCH_SIZE, WINDOW = 32, 48


class CharModel(paddle.nn.Layer):
    def __init__(self, alphabet: str, width: int) -> None:
        super().__init__()
        self.alphabet = alphabet
        self.embedding = paddle.nn.Embedding(len(alphabet), 32)
        self.lstm = paddle.nn.LSTM(32, width)
        self.dropout = paddle.nn.Dropout(0.1)
        self.head = paddle.nn.Linear(width, len(alphabet))

    def encode(self, text: str) -> np.ndarray:
        numbers = {character: number for number, character in enumerate(self.alphabet)}
        return np.array([numbers[character] for character in text], np.int64)

    def forward(self, characters: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        outputs, state = self.lstm(self.embedding(characters), state)
        return self.head(self.dropout(outputs)), state

    @paddle.jit.to_static(input_spec=[paddle.static.InputSpec([None], "int64")], full_graph=True)
    def continuation(self, prompt: Tensor, temperature: Tensor, length: Tensor) -> list[int]:
        """At least `length` characters: it goes on to the end of the sentence, but for no more than as many again."""
        scores, state = self(prompt.unsqueeze(0))
        scores, drawn = scores[:, -1], []
        while len(drawn) < 2 * length:
            character = paddle.multinomial(F.softmax(scores / temperature))
            drawn.append(int(character))
            if len(drawn) >= length and character == self.alphabet.find("."):
                break
            scores, state = self(character, state)
            scores = scores[:, -1]
        return drawn


def train(text: str, steps: int, width: int, report: Callable[[str], None] = print) -> tuple[CharModel, list[float]]:
    model = CharModel("".join(sorted(set(text))), width)
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(0.02, steps)
    clip = paddle.nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.AdamW(schedule, parameters=model.parameters(), grad_clip=clip)

    @paddle.jit.to_static(full_graph=True)
    def step(windows: Tensor) -> Tensor:
        scores, _ = model(windows[:, :-1])
        loss = F.cross_entropy(scores, windows[:, 1:])
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
        return loss

    windows = np.lib.stride_tricks.sliding_window_view(model.encode(text), WINDOW + 1)
    rng, losses, start = np.random.default_rng(0), [], time.perf_counter()
    for count in range(1, steps + 1):
        losses.append(float(step(paddle.to_tensor(rng.choice(windows, BATCH_SIZE)))))
        if count % 100 == 0:
            report(f"step {count:5}  loss {np.mean(losses[-100:]):.3f}  {time.perf_counter() - start:.1f} s")
    return model, losses


def sample(model: CharModel, prompt: str, temperature: float, length: int) -> str:
    model.eval()
    with paddle.no_grad():
        drawn = model.continuation(*map(paddle.to_tensor, (model.encode(prompt), temperature, length)))
    return prompt + "".join(model.alphabet[number] for number in drawn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, nargs="?", default=LICENSE, help="a UTF-8 file (default: the licence)")
    parser.add_argument("--steps", type=int, default=600, help="(default: %(default)s)")
    parser.add_argument("--width", type=int, default=128, help="of the LSTM (default: %(default)s)")
    parser.add_argument("--prompt", help="(default: the text's first 12 characters)")
    parser.add_argument("--temperature", type=float, default=0.6, help="(default: %(default)s)")
    options = parser.parse_args()
    if min(options.steps, options.width) < 1 or not options.temperature > 0:
        parser.error("--steps, --width and --temperature must be positive")
    try:
        text = " ".join(options.text.read_text(encoding="utf-8-sig").split())
    except (OSError, UnicodeDecodeError) as error:
        parser.error(f"cannot read {options.text}: {error}")
    if len(text) <= WINDOW:
        parser.error(f"{options.text} has {len(text)} characters, but training needs more than {WINDOW}")
    prompt = options.prompt or text[:12]
    if unknown := set(prompt) - set(text):
        parser.error(f"the prompt has characters that the text lacks: {sorted(unknown)}")

    paddle.seed(0)
    model, _ = train(text, options.steps, options.width)
    print(sample(model, prompt, options.temperature, 300))


if __name__ == "__main__":
    main()

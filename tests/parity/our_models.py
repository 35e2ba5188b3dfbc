"""Small layers that are exported by us. Each takes a batch of words and the length of each row."""

import piragua as paddle
from piragua import nn

WORDS, WIDTH = 11, 8


class Words(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH, weight_attr=nn.initializer.Normal())
        self.cell = nn.GRUCell(WIDTH, WIDTH)
        self.scores = nn.Linear(WIDTH, WORDS, weight_attr=nn.initializer.Normal())


class Tagger(Words):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(WIDTH, WIDTH // 2, num_layers=2, direction="bidirectional")

    def forward(self, words, lengths):
        scores = self.scores(self.lstm(self.embedding(words), sequence_length=lengths)[0])
        return scores, scores.argmax(-1)


class GreedyDecoder(Words):
    def forward(self, words, lengths):
        state, word = self.embedding(words).mean(1), words[:, 0]
        step, said, chances = paddle.zeros([], "int64"), [], []
        while step < 2 * lengths.max():
            _, state = self.cell(self.embedding(word), state)
            scores = self.scores(state)
            word = scores.argmax(-1)
            said.append(word)
            chances.append(nn.functional.softmax(scores))
            step += 1
            if paddle.logical_and(step > 2, (word == words[:, 1]).any()):
                break
        return paddle.concat(chances), paddle.stack(said, 1), said[-1]


class Recurrent(Words):
    def forward(self, words, lengths):
        embedded = self.embedding(words)
        state, other = embedded[:, 0], embedded[:, -1]
        for step in range(lengths.max()):
            state, other = other, self.cell(embedded[:, step], state)[0]
        return self.scores(state - other)


class Wrapped(Words):
    def __init__(self):
        super().__init__()
        self.rnn = nn.RNN(self.cell)

    def forward(self, words, lengths):
        return self.rnn(self.embedding(words), sequence_length=lengths)[0]


class Growing(Words):
    """Its loop changes a size, branches, and writes to a tensor in place."""

    def forward(self, words, lengths):
        said, counts = words[:, :1], paddle.zeros([WORDS])
        while paddle.shape(said)[1] < lengths.max():
            word = self.scores(self.embedding(said).sum(1)).argmax(-1, keepdim=True)
            if word.sum() % 2 == 0:
                counts[word[0, 0]] += 1
            else:
                word = WORDS - 1 - word
            said = paddle.concat([said, paddle.diff(paddle.concat([said, word], 1))[:, -1:].abs()], 1)
        return counts, said


class Encoder(Words):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(WIDTH, 2, 16, dropout=0.0)

    def forward(self, words, lengths):
        mask = paddle.arange(paddle.shape(words)[1]) < lengths[:, None]
        return self.layer(self.embedding(words), mask[:, None, None])


class Convolving(Words):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2D(1, 3, 3, padding=1), nn.BatchNorm2D(3), nn.ReLU(), nn.MaxPool2D(2))

    def forward(self, words, lengths):
        return self.body(self.embedding(words).unsqueeze(1)) * lengths.max().astype("float32")


class Guarded(Words):
    """It has a branch that raises, and one that appends to a list."""

    def forward(self, words, lengths):
        kept = []
        for step in range(lengths.max()):
            if words[0, step] < 0:
                raise ValueError("a word is negative")
            if step % 2 == 0:
                kept.append(self.embedding(words[:, step]))
        return paddle.stack(kept) + kept[-1]


class Nested(Words):
    def forward(self, words, lengths):
        pairs = []
        for first in range(lengths.min()):
            for second in range(first + 1):
                pairs.append(self.embedding(words[:, first]) * self.embedding(words[:, second]))
        return paddle.stack(pairs)


class Counting(Words):
    """It remembers something from call to call."""

    def __init__(self):
        super().__init__()
        self.register_buffer("calls", paddle.zeros([1]))

    def forward(self, words, lengths):
        self.calls.add_(lengths.sum().astype("float32"))
        return self.embedding(words) * self.calls

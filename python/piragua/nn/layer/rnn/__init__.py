"""Recurrent layers."""

from piragua.nn.layer.rnn.cells import GRUCell, LSTMCell, RNNCellBase, SimpleRNNCell
from piragua.nn.layer.rnn.stacked import GRU, LSTM, RNNBase, SimpleRNN
from piragua.nn.layer.rnn.stacked import concat_states as concat_states
from piragua.nn.layer.rnn.stacked import split_states as split_states
from piragua.nn.layer.rnn.unrolling import RNN, BiRNN
from piragua.nn.layer.rnn.unrolling import birnn as birnn
from piragua.nn.layer.rnn.unrolling import rnn as rnn

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCellBase", "SimpleRNN", "SimpleRNNCell"]

"""The parts of `paddle.io`, at the paths where Paddle keeps them."""

from piragua.io.dataloader.batch_sampler import *
from piragua.io.dataloader.dataset import *
from piragua.io.dataloader.sampler import *
from piragua.io.dataloader.worker import *

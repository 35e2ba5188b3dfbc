"""Schedules can be taken up at any epoch. tests/parity compares their rates with Paddle's."""

import copy
import warnings

import pytest

from piragua.optimizer import lr

SCHEDULES = {
    "cosine": lambda **more: lr.CosineAnnealingDecay(0.5, 12, **more),
    "linear": lambda **more: lr.LinearLR(0.5, 12, **more),
    "restarts": lambda **more: lr.CosineAnnealingWarmRestarts(0.5, 2, 2, **more),
    "multiplicative": lambda **more: lr.MultiplicativeDecay(0.5, lambda epoch: 1 / epoch, **more),
    "warmup": lambda **more: lr.LinearWarmup(lr.StepDecay(0.5, 2), 3, 0, 0.5, **more),
    "cyclic": lambda **more: lr.CyclicLR(0.1, 0.5, 3, mode="triangular2", **more),
}


def next_rates(schedule, count=10):
    rates = []
    for _ in range(count):
        rates.append(schedule())
        schedule.step()
    return rates


@pytest.mark.parametrize("make", SCHEDULES.values(), ids=SCHEDULES)
def test_every_way_to_resume_gives_the_same_rates(make):
    whole, loaded, jumped = make(), make(), make()
    next_rates(whole, 7)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        loaded.set_dict(whole.state_dict())
    jumped.step(7)
    others = [loaded, jumped, make(last_epoch=6), copy.deepcopy(whole)]
    assert [next_rates(other) for other in others] == [next_rates(whole)] * 4


def test_a_subclass_may_build_on_its_last_rate_and_offer_a_formula_for_jumps(capsys):
    class Halving(lr.LRScheduler):
        def get_lr(self):
            return self.last_lr / 2

        def _get_closed_form_lr(self):
            return self.base_lr / 2 ** (self.last_epoch + 1)

    schedule = Halving(8, verbose=True)
    schedule.step(3)
    assert next_rates(schedule, 2) == [0.5, 0.25]
    assert capsys.readouterr().out.splitlines()[1] == "Epoch 3: Halving set learning rate to 0.5."


def test_one_cycle_may_rise_at_once_and_ends():
    schedule = lr.OneCycleLR(1.0, 4, end_learning_rate=0.25, phase_pct=0.25, anneal_strategy="linear")
    assert next_rates(schedule, 4) == [1, 0.75, 0.5, 0.25]
    with pytest.raises(ValueError, match="total_steps is 4"):
        schedule.step()

"""The Kullback-Leibler divergence, chosen by the classes of its two arguments."""

from collections.abc import Callable
from typing import Any

from piragua.distribution.bernoulli import Bernoulli
from piragua.distribution.categorical import Categorical
from piragua.distribution.distribution import Distribution
from piragua.distribution.normal import Normal
from piragua.distribution.uniform import Uniform

Rule = Callable[[Any, Any], Any]

_rules: dict[tuple[type, type], Rule] = {
    (kind, kind): lambda p, q: p.kl_divergence(q) for kind in (Bernoulli, Categorical, Normal, Uniform)
}


def register_kl(cls_p: type, cls_q: type) -> Callable[[Rule], Rule]:
    """A decorator that makes its function the divergence between these classes, and between their subclasses."""
    if not all(isinstance(kind, type) and issubclass(kind, Distribution) for kind in (cls_p, cls_q)):
        raise TypeError(f"register_kl takes two subclasses of Distribution, not {cls_p!r} and {cls_q!r}")

    def register(rule: Rule) -> Rule:
        _rules[cls_p, cls_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Any:
    """KL(p || q), by the rule that is closest to the class of `p`, and then to that of `q`."""
    for first in type(p).__mro__:
        for second in type(q).__mro__:
            if (first, second) in _rules:
                return _rules[first, second](p, q)
    raise NotImplementedError(f"no divergence is registered from {type(p).__name__} to {type(q).__name__}")

"""Probability distributions over tensors."""

from piragua._missing import missing_name_hook
from piragua.distribution.bernoulli import Bernoulli
from piragua.distribution.categorical import Categorical
from piragua.distribution.distribution import Distribution
from piragua.distribution.kl import kl_divergence, register_kl
from piragua.distribution.normal import Normal
from piragua.distribution.uniform import Uniform

__all__ = ["Bernoulli", "Categorical", "Distribution", "Normal", "Uniform", "kl_divergence", "register_kl"]
__getattr__ = missing_name_hook(__name__)

"""Functions on the parameters of layers, and on their gradients."""

from piragua._missing import missing_name_hook
from piragua.nn.utils.gradients import clip_grad_norm_, clip_grad_value_
from piragua.nn.utils.spectral_norm_hook import spectral_norm
from piragua.nn.utils.transform_parameters import parameters_to_vector, vector_to_parameters
from piragua.nn.utils.weight_norm_hook import remove_weight_norm, weight_norm

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "remove_weight_norm",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]
__getattr__ = missing_name_hook(__name__)

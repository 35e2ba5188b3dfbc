"""How a job is to be spread over processes."""

import math
from typing import Any

from piragua.distributed.world import require_one_process

# As in Paddle, these change static programs only.
_REWRITES = ("amp", "recompute", "gradient_merge", "lamb", "lars", "dgc", "localsgd", "asp", "qat")
# These say how processes share the work.
_SHARING = ("sharding", "pipeline", "tensor_parallel", "find_unused_parameters", "sync_batch_norm")
_DEGREES = {"dp_degree": -1, "mp_degree": 1, "pp_degree": 1, "sharding_degree": 1, "sep_degree": 1}


class DistributedStrategy:
    """Switches such as `amp`, each with a dict of settings such as `amp_configs`. It takes other attributes too."""

    def __init__(self) -> None:
        for name in (*_REWRITES, *_SHARING):
            setattr(self, name, False)
            setattr(self, f"{name}_configs", {})
        self.fuse_all_reduce_ops = self.without_graph_optimization = True
        self._hybrid: dict[str, Any] = dict(_DEGREES)

    @property
    def hybrid_configs(self) -> dict[str, Any]:
        """Over how many processes the data, the model, the pipeline and so on are split. Assigning updates it."""
        return self._hybrid

    @hybrid_configs.setter
    def hybrid_configs(self, configs: dict[str, Any]) -> None:
        self._hybrid.update(configs)

    def require_one_process(self) -> None:
        degrees = [max(degree, 1) for name, degree in self._hybrid.items() if name.endswith("_degree")]
        require_one_process(math.prod(degrees), "hybrid_configs")

    def program_rewrites(self) -> list[str]:
        return [name for name in _REWRITES if getattr(self, name)]

"""How a job is to be spread over the ranks."""

from typing import Any

# As in Paddle, these change static programs only.
_REWRITES = (
    *("amp", "recompute", "gradient_merge", "lamb", "lars", "dgc", "localsgd", "adaptive_localsgd", "asp", "qat"),
    *("fp16_allreduce", "auto", "semi_auto", "auto_search"),
)
# These say how the ranks share the work.
_SHARING = ("sharding", "pipeline", "tensor_parallel", "find_unused_parameters", "sync_batch_norm")
_DEGREES = {"dp_degree": -1, "mp_degree": 1, "pp_degree": 1, "sharding_degree": 1, "sep_degree": 1}
_HYBRID_ENDINGS = ("_degree", "_configs", "order", "enable_optimizer_timer", "split_norm_comm")
# These tune Paddle's kernels, transport and parameter servers, and change no result of collective training.
_HINTS = (
    *("a_sync", "a_sync_configs", "build_strategy", "conv_workspace_size_limit", "cudnn_batchnorm_spatial_persistent"),
    *("cudnn_exhaustive_search", "elastic", "fuse_grad_merge", "fuse_grad_size_in_num", "heter_ccl_mode"),
    *("hierarchical_allreduce_inter_nranks", "nccl_comm_num", "split_data", "sync_nccl_allreduce"),
    "use_hierarchical_allreduce",
)


class DistributedStrategy:
    """Switches such as `amp`, each with a dict of settings such as `amp_configs`."""

    def __init__(self) -> None:
        self.amp: bool
        self.amp_configs: dict[str, Any]
        self.sharding: bool
        self.sharding_configs: dict[str, Any]
        self.find_unused_parameters: bool
        self.sync_batch_norm: bool
        for name in (*_REWRITES, *_SHARING):
            setattr(self, name, False)
            setattr(self, f"{name}_configs", {})
        self.gradient_scale_configs: dict[str, Any] = {"scale_strategy": "avg"}
        self.fuse_all_reduce_ops = self.without_graph_optimization = True
        self.fuse_grad_size_in_MB: float = 32
        self.last_comm_group_size_MB: float = 1
        self._hybrid: dict[str, Any] = dict(_DEGREES)

    def __setattr__(self, name: str, value: Any) -> None:
        is_complete = hasattr(self, "_hybrid")
        if is_complete and not (hasattr(self, name) or name in _HINTS or name.startswith("_")):
            raise TypeError(f"a DistributedStrategy has no setting named {name!r}")
        super().__setattr__(name, value)

    @property
    def hybrid_configs(self) -> dict[str, Any]:
        """Over how many ranks the data, the optimizer's state and so on are split. Assigning updates it."""
        return self._hybrid

    @hybrid_configs.setter
    def hybrid_configs(self, configs: dict[str, Any]) -> None:
        if unknown := [name for name in configs if not name.endswith(_HYBRID_ENDINGS)]:
            raise AssertionError(f"hybrid_configs has no settings named {unknown}")
        self._hybrid.update(configs)

    def sharding_degree(self, ranks: int) -> int:
        """Over how many of the job's `ranks` an optimizer's state is split. It refuses what cannot be done."""
        splits = [name for name, degree in self._hybrid.items() if name.endswith("_degree") and degree > 1]
        splits += [name for name in ("pipeline", "tensor_parallel") if getattr(self, name) and ranks > 1]
        splits += [
            name for name in ("mp_degree", "pp_degree") if self.sharding and self.sharding_configs.get(name, 1) > 1
        ]
        if of_model := [name for name in splits if name not in ("dp_degree", "sharding_degree")]:
            raise NotImplementedError(f"{of_model} would split the model; only data and optimizer state can be split")
        data, degree = self._hybrid["dp_degree"], max(self._hybrid["sharding_degree"], 1)
        if self.sharding and degree == 1:
            if self.sharding_configs.get("stage", 1) != 1:
                raise NotImplementedError("only stage 1 of sharding is supported; it gives the same results")
            degree = self.sharding_configs.get("sharding_degree", ranks // max(data, 1))
        if degree < 1 or ranks % degree or (data > 0 and data * degree != ranks):
            raise ValueError(f"dp_degree {data} and sharding_degree {degree} do not fit a job of {ranks} ranks")
        return int(degree)

    def bucket_mb(self) -> tuple[float, float]:
        """Without `fuse_all_reduce_ops`, a bucket is too small for two gradients."""
        one_byte = 2.0**-20
        return (
            (self.fuse_grad_size_in_MB, self.last_comm_group_size_MB) if self.fuse_all_reduce_ops else (one_byte,) * 2
        )

    def pure_half_dtype(self) -> str | None:
        """The dtype that the parameters are to be converted to, if any."""
        dtypes = {"use_pure_fp16": "float16", "use_pure_bf16": "bfloat16"}
        return next((dtype for name, dtype in dtypes.items() if self.amp and self.amp_configs.get(name)), None)

    def program_rewrites(self) -> list[str]:
        names = [name for name in _REWRITES if getattr(self, name)]
        if self.gradient_scale_configs.get("scale_strategy", "avg") != "avg":
            names.append("gradient_scale_configs")
        if self.sharding and self.sharding_configs.get("gradient_merge_acc_step", 1) > 1:
            names.append("gradient_merge_acc_step")
        return names

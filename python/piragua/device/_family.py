"""What `device.cuda` and `device.xpu` share: the functions of `device`, for devices of one type."""

import functools
from collections.abc import Callable
from typing import Any

from piragua import _core
from piragua.device import current, generator, memory, queries, streams
from piragua.device.places import Place, place_of_type


class Family:
    def __init__(self, device_type: str, title: str) -> None:
        self._type, self._title = device_type, title

    def place(self, device: Any = None, error: type[Exception] = ValueError) -> Place:
        if queries.device_count(self._type) > 0:
            return place_of_type(self._type, device)
        try:
            return place_of_type(self._type)
        except ValueError as reason:
            raise error(f"there is no {self._title} to ask: {reason}") from None

    def narrowed(self, function: Callable[[Any], Any], error: type[Exception] = ValueError) -> Callable[..., Any]:
        @functools.wraps(function)
        def on_own_device(device: Any = None) -> Any:
            return function(self.place(device, error))

        return on_own_device

    def members(self) -> dict[str, Any]:
        family = self

        class Event(streams.Event):
            def _first_place(self) -> Place:
                return family.place()

        class Stream(streams.Stream):
            def __init__(self, device: Any = None, priority: int | None = None) -> None:
                super().__init__(family.place(device), 2 if priority is None else priority)

        narrowed = (
            memory.max_memory_allocated,
            memory.max_memory_reserved,
            memory.memory_allocated,
            memory.memory_reserved,
            memory.reset_max_memory_allocated,
            memory.reset_max_memory_reserved,
            memory.reset_peak_memory_stats,
            queries.get_device_capability,
            queries.get_device_name,
            queries.get_device_properties,
            streams.current_stream,
            current.set_device,
        )
        return {
            **{function.__name__: self.narrowed(function) for function in narrowed},
            "synchronize": self.narrowed(streams.synchronize, RuntimeError),
            "current_device": lambda: self.place().get_device_id(),
            "device_count": lambda: queries.device_count(self._type),
            "is_available": lambda: queries.device_count(self._type) > 0,
            "is_initialized": lambda: any(device.type == self._type for device in _core.Device.opened()),
            "empty_cache": memory.empty_cache,
            "is_bf16_supported": queries.is_bf16_supported,
            "get_rng_state": self.narrowed(generator.get_rng_state),
            "set_rng_state": lambda new_state, device=None: generator.set_rng_state(new_state, self.place(device)),
            "manual_seed": generator.manual_seed,
            "manual_seed_all": generator.manual_seed,
            "set_stream": streams.set_stream,
            "stream": streams.stream_guard,
            "stream_guard": streams.stream_guard,
            "Event": Event,
            "Stream": Stream,
        }

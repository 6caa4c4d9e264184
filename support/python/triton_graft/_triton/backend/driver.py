"""The driver half of a back end."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import triton
from triton.backends import backends
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

from ..._errors import GraftError
from ..._model.parameters import Parameter, parameters_of, run_time_values
from ..drivers import made_driver
from ..posing import PosedTarget

#: The `module` of each of our kernels. Its `function` owns the code, so there is none to unload.
LOADED = object()

#: The member of an autotuner that says which device its `cache` is for.
CHOICES_OWNER = "_graft_device"

_TUNING_SECONDS = 0.05
_C_TYPES = {"fp16": "uint16_t", "bf16": "uint16_t", "fp32": "float", "fp64": "double"}


def chosen_graft_driver() -> "Driver | None":
    driver = made_driver()
    return driver if isinstance(driver, Driver) else None


def owner_of_choices() -> int | None:
    """The active device if it is one of ours. None stands for every GPU."""
    driver = chosen_graft_driver()
    return driver.get_current_device() if driver else None


def choices_for_device(tuner: Any) -> dict[Any, Any]:
    """Gives each of our devices its own best configurations. The GPUs have theirs in common."""
    device, previous = owner_of_choices(), vars(tuner).get(CHOICES_OWNER)
    if device != previous:
        choices = vars(tuner).setdefault("_graft_choices", {})
        choices[previous] = tuner.cache
        tuner.cache = choices.get(device, {})
        vars(tuner)[CHOICES_OWNER] = device
    cache: dict[Any, Any] = tuner.cache
    return cache


class Driver(DriverBase):
    """Loads and launches kernels, synchronously. It is constructed with no arguments."""

    #: The same as the `Compiler`'s.
    name: ClassVar[str]
    #: Triton caches kernels by device number alone, so `register` gives out a negative one.
    _device: ClassVar[int]

    def architecture(self) -> str:
        """The `arch` field of the current target."""
        return ""

    def load(self, name: str, binary: bytes) -> object:
        """Makes a kernel ready to launch. It is freed when the result is dropped."""
        return binary

    def launch(self, kernel: Any, grid: tuple[int, int, int], arguments: Sequence[Any]) -> None:
        """Runs what `load` returned. `arguments` has no tuples, and no values compiled in."""
        raise NotImplementedError(f"{type(self).__name__} must define launch or make_launcher")

    def make_launcher(self, parameters: Sequence[Parameter], metadata: Any) -> Callable[..., None]:
        """Returns the function that Triton calls. Override it to launch from native code."""

        def launcher(*arguments: Any) -> None:
            x, y, z, _stream, kernel, _packed, launch_metadata, enter, leave, *values = arguments
            if enter is not None:
                enter(launch_metadata)
            if x and y and z:
                self.launch(kernel, (x, y, z), list(run_time_values(parameters, values)))
            if leave is not None:
                leave(launch_metadata)

        return launcher

    def get_device_properties(self, device: int | None = None) -> dict[str, Any]:
        """Kernels size their grids and blocks from these, so they describe a plausible GPU."""
        return {
            "max_shared_mem": 227 * 1024,
            "max_num_regs": 65536,
            "max_threads_per_sm": 2048,
            "multiprocessor_count": 1,
            "warpSize": 32,
            "sm_clock_rate": 1_000_000,
            "mem_clock_rate": 1_000_000,
            "mem_bus_width": 64,
        }

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def posed_target(self) -> GPUTarget | None:
        """What programs are told in place of the back end's target. See `Backend.replace_gpu`."""
        return None

    def tells_gpu_options_apart(self) -> bool:
        """Whether an autotuner must keep configurations that differ only in a GPU's options."""
        return False

    # The rest is Triton's interface.

    @classmethod
    def is_active(cls) -> bool:
        """Triton insists on one candidate for its default: a GPU, else the last of ours."""
        drivers = [backend.driver for backend in backends.values()]
        ours = [driver for driver in drivers if issubclass(driver, Driver)]
        others = [driver for driver in drivers if driver not in ours]
        return ours[-1:] == [cls] and not any(driver.is_active() for driver in others)

    def get_current_target(self) -> GPUTarget:
        own, posed = GPUTarget(self.name, self.architecture(), 32), self.posed_target()
        return PosedTarget(posed, own) if posed else own

    def get_current_device(self) -> int:
        return self._device

    def set_current_device(self, device: int) -> None:
        pass

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def map_python_to_cpp_type(self, ty: str) -> str:
        if ty.startswith("*"):
            return "void*"
        return _C_TYPES.get(ty) or f"{'u' * ty.startswith('u')}int{max(int(ty[1:]), 8)}_t"

    @property
    def utils(self) -> "Driver":
        return self

    def launcher_cls(self, source: Any, metadata: Any) -> Callable[..., None]:
        if metadata.target.backend != self.name:
            raise GraftError(
                f"{metadata.name} was compiled for {metadata.target.backend}, but the active "
                f"driver is {self.name}"
            )
        return self.make_launcher(parameters_of(source), metadata)

    def load_binary(self, name: str, binary: bytes, shared: int, device: int) -> tuple[Any, ...]:
        kernel = self.load(name, binary)
        registers, spills, max_threads = 32, 0, 2**31 - 1
        if "n_max_threads" in triton.compiler.CompiledKernel._init_handles.__code__.co_names:
            return LOADED, kernel, registers, spills, max_threads
        return LOADED, kernel, registers, spills

    def unload_module(self, module: object) -> None:
        """Triton hands every dying kernel to the active driver, a GPU's kernels included."""
        utils = self if module is LOADED else triton.runtime.driver.default.utils
        if not isinstance(utils, Driver):
            utils.unload_module(module)

    def get_benchmarker(self) -> Callable[..., Any]:
        return benchmark

    def get_device_interface(self) -> Any:
        return _HostInterface

    def get_empty_cache_for_benchmark(self) -> None:
        """`do_bench` leaves the caches warm: flushing a CPU's costs more than most kernels."""

    def clear_cache(self, cache: None) -> None:
        pass


class _HostInterface:
    """What `triton.testing.do_bench` needs of `torch.cuda`."""

    class Event:
        def __init__(self, enable_timing: bool = True) -> None:
            self._nanoseconds = 0

        def record(self) -> None:
            self._nanoseconds = time.perf_counter_ns()

        def elapsed_time(self, end: "_HostInterface.Event") -> float:
            return max(end._nanoseconds - self._nanoseconds, 1) / 1e6

    @staticmethod
    def synchronize(device: object = None) -> None:
        pass


def benchmark(call: Callable[[], Any], quantiles: Any = None, **options: Any) -> Any:
    """Times a configuration for the autotuner. A slow one runs twice; `do_bench` takes eight."""
    if chosen_graft_driver() is None:  # The autotuner keeps this function when drivers change.
        return triton.runtime.driver.active.get_benchmarker()(call, quantiles=quantiles, **options)
    if options:
        return triton.testing.do_bench(call, quantiles=quantiles, **options)
    call()
    times: list[float] = []
    deadline = time.perf_counter() + _TUNING_SECONDS
    while (start := time.perf_counter()) < deadline or not times:
        call()
        times.append(1000 * (time.perf_counter() - start))
    if quantiles is None:
        return statistics.fmean(times)
    times.sort()
    return [times[math.floor(quantile * (len(times) - 1))] for quantile in quantiles]

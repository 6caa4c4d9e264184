"""What one seed stands for: a kernel, a way to compile it, and a few launches."""

import contextlib
import functools
import importlib
import linecache
import os
import platform
import random
import tempfile
import warnings
from unittest import mock

import numpy as np
import triton
import triton.language as tl

import triton_graft
import triton_graft_cpu

from .fence import fenced
from .inputs import Inputs
from .oracle import UnspecifiedError
from .writer import Writer

#: How often each is switched on.
EXTENSIONS = {"split": 0.2, "tile": 0.15, "errata": 0.15, "intensity": 0.12}
# The kernels have no barriers, and count on the results that only the CPU defines.
_CHECKS = "-threads,-masks,-division,-limits"
MODES = {"optimised": {}, "general": {"cpu_general": True}, "checked": {"cpu_check": _CHECKS}}
#: The features that each takes from this processor. "host" is AVX-512 where there is that.
PROCESSORS = {"host": ""}
if platform.machine() == "x86_64":
    PROCESSORS |= {"AVX2": "-avx512f", "SSE4.2": "-avx", "SSE2": "-sse3,-cx16"}
    PROCESSORS |= {"AVX-512's loops": ""}
LAUNCHES = 3


@triton.jit
def _spoil(junk, out):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.gather(tl.load(junk + tl.arange(0, 65536)), i, 0))


@functools.cache
def scratch_spoiler():
    """A kernel that copies its first argument into scratch memory, and arguments for it."""
    junk = [np.full(65536, word, np.int32) for word in (0, 1000, -1)]
    junk.append(np.random.default_rng(0).integers(-(2**31), 2**31, 65536, np.int32))
    return _spoil.warmup(junk[0], junk[0], grid=(1,), cpu_check=False), junk


def _module(extension):
    return importlib.import_module(f"triton_graft_{extension}")


def _run_as_avx512(command, *arguments, run=triton_graft.run_tool, **options):
    is_ours = str(command[0]).endswith("graft-cpu")
    return run([*command, *["--as-avx512"] * is_ours], *arguments, **options)


class Case:
    """`allowed` names the extensions that may be used. They must have been imported."""

    def __init__(self, seed, allowed=(), mode=None, processor=None):
        self.seed, self.allowed = seed, allowed
        draw = random.Random(seed)
        drawn = [name for name, share in EXTENSIONS.items() if draw.random() < share]
        self.extensions = [name for name in drawn if name in allowed]
        drawn_mode = draw.choices(list(MODES), [16, 1, 3])[0]
        drawn_processor = draw.choice(["host", *PROCESSORS])
        self.mode, self.processor = mode or drawn_mode, processor or drawn_processor
        self.threads, self.splits_always = draw.choice([1, 1, 2, 3, 4]), draw.random() < 0.6
        self.launches = []
        while not self.launches:
            writer = Writer(draw, self.extensions)
            self.source, self.types = writer.kernel(), writer.types
            self.launches = self.predict(
                [Inputs(draw, self.types, writer.used) for _ in range(LAUNCHES)]
            )

    def predict(self, candidates):
        launches = []
        for inputs in candidates:
            with contextlib.suppress(UnspecifiedError):
                launches.append((inputs, inputs.predict(self.source)))
        return launches

    def __str__(self):
        setting = [self.mode, self.processor, f"{self.threads} threads", *self.extensions]
        setting += ["always"] * ("split" in self.extensions and self.splits_always)
        return f"seed {self.seed} ({', '.join(setting)})\n# {self.types}\n{self.source}"

    def _define(self):
        name = f"random_kernel_{self.seed}.py"
        text = f"@jit\n{self.source}"
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
        # One compilation is to serve all launches.
        scalars = list(self.launches[0][0].scalars)
        jit = triton.jit(do_not_specialize=scalars, do_not_specialize_on_alignment=list(self.types))
        scope = {"__name__": "random_kernel", "jit": jit, "tl": tl}
        if "tile" in self.extensions:
            scope["tile"] = _module("tile")
        exec(compile(text, name, "exec"), scope)
        return scope["kernel"]

    @contextlib.contextmanager
    def _setting(self):
        with contextlib.ExitStack() as stack:
            cache = stack.enter_context(tempfile.TemporaryDirectory())
            variables = {"TRITON_CACHE_DIR": cache, "OMP_NUM_THREADS": str(self.threads)}
            stack.enter_context(mock.patch.dict(os.environ, variables))
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", triton_graft_cpu.OffsetWrapWarning)
            for name in self.allowed:
                if name not in self.extensions:
                    stack.enter_context(triton_graft.disabled(name))
            if "split" in self.extensions:
                _module("split").extension.configure(always=self.splits_always)
            if self.processor == "AVX-512's loops":
                stack.enter_context(mock.patch.object(triton_graft, "run_tool", _run_as_avx512))
            yield

    def _launch(self, kernel, inputs, expected, draw):
        options = {"cpu_features": PROCESSORS[self.processor], **MODES[self.mode]}
        options |= {"enable_fp_fusion": False, "sanitize_overflow": self.seed % 8 == 0}
        spoiler, junk = scratch_spoiler()
        spoiler[2 * self.threads, 1, 1](draw.choice(junk), np.zeros(4, np.int32))
        counts = "intensity" in self.extensions
        with (
            fenced(inputs.bytes, expected.touched, draw) as memory,
            _module("intensity").measure() if counts else contextlib.nullcontext([]) as measured,
        ):
            kernel[inputs.grid](**inputs.tensors(memory), **inputs.scalars, **options)
        inputs.compare(memory, expected)
        for launch in measured:
            counted = np.array([launch.bytes_loaded, launch.bytes_stored])
            excess = counted - [expected.loaded, expected.stored]
            bound = "exact" if launch.exact else launch.bound
            assert {"exact": excess == 0, "upper": excess >= 0, "lower": excess <= 0}[
                bound
            ].all(), (
                f"intensity gives {counted} bytes loaded and stored as {bound}, "
                f"but they are {counted - excess}"
            )

    def check(self):
        """Raises an AssertionError, which shows the kernel, if anything goes wrong."""
        draw = random.Random(self.seed)
        with self._setting():
            kernel = self._define()
            for inputs, expected in self.launches:
                try:
                    self._launch(kernel, inputs, expected, draw)
                except Exception as error:
                    problem = f"{type(error).__name__}: {error}"
                    raise AssertionError(f"{self}# {inputs}\n{problem}") from error

"""Triton's real driver for NVIDIA over a stub of the library, with no GPU and no PyTorch."""

import ctypes
import dataclasses
import os
import re
import shutil
import subprocess
from pathlib import Path

import triton
from triton.backends import backends

DEVICE, MAPPED = 1 << 40, 1 << 60
_PARAMETER = re.compile(r"\.param (?:\.align \d+ )?\.[a-z](\d+)[^,\[)]*(?:\[(\d+)\])?")


@dataclasses.dataclass(frozen=True)
class Storage:
    start: int
    length: int

    def data_ptr(self):
        return self.start

    def nbytes(self):
        return self.length


class Tensor:
    """What Triton and Graft ask of one."""

    def __init__(self, address=DEVICE, dtype=triton.language.float32, size=4096):
        self.address, self.dtype, self.size = address, dtype, size

    def __repr__(self):
        return f"Tensor({self.address:#x}, {self.dtype}, {self.size})"

    def data_ptr(self):
        return self.address

    def ptr_range(self):
        return self.size

    def untyped_storage(self):
        return Storage(self.address, self.size)


class _Attribute(ctypes.Structure):
    _fields_ = [("id", ctypes.c_int), ("pad", ctypes.c_int), ("value", ctypes.c_int * 16)]


class _Config(ctypes.Structure):
    _fields_ = [
        ("sizes", ctypes.c_uint * 7),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.POINTER(_Attribute)),
        ("count", ctypes.c_uint),
    ]


class _MapWithoutTorch:
    def __init__(self):
        self._memory = ctypes.create_string_buffer(256)

    def tma_desc_cpu_ptr(self):
        return -(-ctypes.addressof(self._memory) // 128) * 128


def _build(folder, scope):
    """Each function of the driver that Triton names and the stub lacks just succeeds."""
    source, sources = Path(__file__).with_name("libcuda.c"), Path(scope["__file__"]).parent
    texts = (sources / "driver.c").read_text(), source.read_text()
    wanted, present = (set(re.findall(r"\b(cu[A-Z]\w+)\(", text)) for text in texts)
    rest = "".join(f"int {name}() {{ return 0; }}\n" for name in sorted(wanted - present))
    (folder / "rest.c").write_text(rest)
    compiler = os.environ.get("CC") or shutil.which("gcc") or "clang"
    flags = "-shared", "-fPIC", "-O1", "-Wl,-soname,libcuda.so.1", f"-I{sources / 'include'}"
    library = folder / "libcuda.so.1"
    subprocess.run([compiler, *flags, source, folder / "rest.c", "-o", library], check=True)
    (folder / "libcuda.so").symlink_to(library)
    return library


class StubGpu:
    """`launches` has all that the library was given for each. `status` is what it answers."""

    def __init__(self, folder):
        driver_class = backends["nvidia"].driver
        scope = driver_class.__init__.__globals__
        self.library = ctypes.CDLL(_build(Path(folder), scope), ctypes.RTLD_GLOBAL)
        os.environ["TRITON_LIBCUDA_PATH"] = str(folder)
        if "TmaDescKernelParam" in scope:
            scope["TmaDescKernelParam"] = _MapWithoutTorch
        self.device, self.stream, self.status, self.launches = 0, 0, 0, []
        self._kernels = {}
        self.driver = driver = object.__new__(driver_class)
        driver.utils, driver.launcher_cls = scope["CudaUtils"](), scope["CudaLauncher"]
        driver.get_current_device = lambda: self.device
        driver.get_current_stream = lambda device: self.stream + device
        driver.get_device_capability = lambda device: (9, 0)
        load = driver.utils.load_binary

        def load_and_note(name, binary, *rest):
            loaded = load(name, binary, *rest)
            self._kernels[loaded[1]] = self._describe(binary)
            return loaded

        driver.utils.load_binary = load_and_note
        types = ctypes.POINTER(_Config), ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p)
        self._callback = ctypes.CFUNCTYPE(ctypes.c_int, *types)(self._observe)
        self.observe(True)

    def observe(self, is_on):
        address = ctypes.cast(self._callback, ctypes.c_void_p).value if is_on else None
        ctypes.c_void_p.in_dll(self.library, "observer").value = address

    def _describe(self, binary):
        """A kernel's code, and the size of each parameter as its PTX declares it."""
        cubins = Path(os.environ["TRITON_CACHE_DIR"]).glob("*/*.cubin")
        ptx = next(it for it in cubins if it.read_bytes() == binary).with_suffix(".ptx").read_text()
        declared = _PARAMETER.findall(ptx.partition(".entry")[2].partition(")")[0])
        return hash(binary), [int(bits) // 8 * int(count or 1) for bits, count in declared]

    def _observe(self, pointer, function, parameters):
        config, (code, sizes) = pointer.contents, self._kernels[function]
        attributes = config.attributes[: config.count]
        self.launches.append(
            {
                "code": code,
                "sizes": list(config.sizes),
                "stream": config.stream or 0,
                "attributes": [(each.id, each.value[0]) for each in attributes],
                "bytes": [ctypes.string_at(parameters[i], size) for i, size in enumerate(sizes)],
            }
        )
        return self.status

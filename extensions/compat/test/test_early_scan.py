"""The scanner on code for Triton 2.0 to 3.2. A line's comment is the rule that must find it."""

import re

SOURCE = """\
import triton
import triton.language as tl
import triton._C.libtriton.triton as native  # internals
from triton.ops.matmul_perf_model import early_config_prune  # ops
from triton.common.build import libcuda_dirs  # common
from triton.compiler import AttrsDescriptor  # attrs-descriptor
from triton.runtime import Autotuner, driver
from triton.testing import do_bench, sparsify_tensor  # testing

def prune(configs, named): return configs
def modern_prune(configs, named, **kwargs): return configs

@triton.autotune([], [], prune_configs_by={"early_config_prune": prune})  # autotuner
@triton.jit(interpret=True)  # interpret
def tuned(x): pass

@triton.autotune([], [], {"early_config_prune": modern_prune}, pre_hook=lambda it: it["x"])
@triton.jit
def modern(x, stream):
    tl.dot(x, x, x, "ieee", allow_tf32=False).to(tl.int32, bitcast=True)

@inductor.pointwise()
@triton.jit
def generated(x): pass
generated.run(0, stream=1)

@triton.jit
def kernel(x, N: tl.constexpr):
    tl.dot(x, x, False)  # argument-order
    x.to(tl.int32, True)  # argument-order
    tl.core.sum(x)  # moved
    [a, b] = x, x  # list-target
    tl.rand(1.5, x)  # float-seed
    tl.rand(1, x), tl.exp(tl.load(x) * 0.5), tl.exp(x.to(tl.float32) * 0.5), tl.sum(tl.load(x))
    tl.exp(x.to(tl.float16) * 0.5)  # scalar-promotion

class Old(Autotuner):
    def __init__(self, fn, names, configs, key, zero, prune_configs_by):
        super().__init__(fn, names, configs, key, zero, prune_configs_by)  # autotuner
        self.rep = 1
        print(self.rep, self.keys)
        print(self.key_idx)  # autotuner

class New(Autotuner):
    def __init__(self, fn, names, configs, key, zero, restore):
        super().__init__(fn, names, configs, key, zero, restore, prune_configs_by=None)

def cached(compiled, params, values):
    some, every = [], []
    for param, value in zip(params, values):
        if param.is_constexpr:
            every.append(value)
        else:
            some.append(value), every.append(value)
    compiled[1, 1, 1](*some)  # launch
    compiled[1, 1, 1](*every)

def host(x, other):
    triton.autotune([], [], pre_hook=lambda args: args[0].zero_())  # autotuner
    triton.Config({}, enable_warp_specialization=True)  # warp-specialization
    triton.Config({}, 4, 2, lambda args: None)  # autotuner
    do_bench(x, fast_flush=True)  # do-bench
    middle, low, high = do_bench(x)  # do-bench
    middle, low, high = do_bench(x, quantiles=[0.5, 0.2, 0.8])
    driver.utils.get_device_properties(0)  # driver
    driver.active.utils.get_device_properties(0)
    kernel[1,](x, 1, stream=3)  # launch
    modern[1,](x, stream=3), other[0](x, device=0), other.run(x), other.shared, x.to(x, True)
    kernel.run(x, 1, grid=(1,))  # launch
    kernel.run(x, 1, grid=(1,), warmup=False)
    compiled = kernel[1,](x, 1)
    compiled[1, 1, 1](x)  # launch
    compiled[1, 1, 1](x, 1)
    compiled.shared  # compiled-kernel
    compiled.metadata["name"]  # compiled-kernel
    compiled.shared if hasattr(compiled, "shared") else compiled.metadata.shared
    tuned.get_best_config()  # autotuner
    triton.JITFunction._key_of(x)  # specialize
    triton.compile(kernel, signature="*fp32")  # ast-source
    triton.runtime.cache.get_cache_manager(key="mine")  # cache-key
    [a, b] = triton.runtime.cache.get_cache_manager("c0ffee"), 1
    if eval(triton.__version__.split(".")[0]) == 2:
        driver.utils
    copy = triton.JITFunction(kernel.fn)
    copy.src = ""  # kernel-source
    try:
        do_bench(x, percentiles=None)
    except TypeError:
        do_bench(x)
"""


def test_each_break_is_found_and_nothing_else(scan):
    report, _ = scan(SOURCE, "--to", "3.3")
    marks = (re.search("# (.*)", it) for it in SOURCE.splitlines())
    expected = [(line, it[1]) for line, it in enumerate(marks, 1) if it]
    assert [(it["line"], it["rule"]) for it in report["findings"]] == expected


def test_what_depends_on_the_data_is_only_possible(scan):
    kernel = """\
import triton, triton.language as tl; from triton.language.extra import libdevice
@triton.jit
def kernel(x):
    tl.libdevice.llrint(127.0 * tl.load(x)), tl.libdevice.llrint(tl.load(x))
    tl.sum(x.to(tl.bfloat16)), tl.sum(x.to(tl.bfloat16), dtype=tl.float32)
    libdevice.pow(x.to(tl.float32), x), libdevice.pow(x.to(tl.float32), 2), libdevice.pow(x, x)
"""
    found = [(it["line"], it["rule"]) for it in scan(kernel, "--from", "2.1")[0]["possible"]]
    assert found == [(4, "scalar-promotion"), (5, "bfloat16"), (6, "libdevice")]


def test_kernels_of_another_file(scan, tmp_path):
    (tmp_path / "library.py").write_text(
        "import triton\n@triton.jit\ndef plain(): pass\n"
        "@triton.autotune([], [])\n@triton.jit\ndef tuned(): pass\nother = 1\n"
    )
    user = "import library\nfrom library import plain, other\n"
    user += "plain.cache, library.tuned.cache, other.cache\nlibrary.tuned.key_idx\nplain.src = ''\n"
    found = [(it["line"], it["rule"]) for it in scan(user)[0]["findings"]]
    assert found == [(3, "kernel-cache"), (4, "autotuner"), (5, "kernel-source")]
    assert not scan("from library import plain\nhasattr(plain, 'cache') and plain.cache")[0][
        "findings"
    ]


def test_the_report_says_which_names_of_a_module_work(scan):
    report, _ = scan(
        "from triton.ops.matmul import matmul, _kernel\nimport triton.ops.blocksparse\n"
    )
    assert [it["shimmed"] for it in report["findings"]] == [True, False, False]


def test_names_that_moved_are_fixed(scan):
    old = """\
import triton
from triton.runtime import driver
from triton.utils import cdiv
ERRORS = triton.compiler.OutOfResources, driver.utils
"""
    new = old.replace(".utils import", " import").replace("compiler.Out", "Out")
    assert scan(old, "--fix")[1].decode() == new.replace("driver.utils", "driver.active.utils")

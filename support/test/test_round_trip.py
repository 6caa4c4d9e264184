"""With passes that change nothing, Triton must give what it gives without Graft."""

import itertools
import re
import subprocess
from pathlib import Path

import corpus
import pytest
import triton
import triton.language as tl
from freeze import SEPARATOR, without_locations
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton_graft
from triton_graft._paths import HOST

HERE = Path(__file__).parent
DEFAULTS = r"\w+ = #arith.\w+<none>|boundaryCheck = array<i32>|\w+_k_pack = true|padding = 1 : i32"
FROZEN = sorted(HERE.glob("frozen/*.mlir"))


def outcome(kernel):
    metadata = {k: v for k, v in kernel.metadata._asdict().items() if k not in ("hash", "graft")}
    return kernel.asm.get("ptx") or kernel.asm["amdgcn"], metadata


@pytest.mark.parametrize(
    "kernel, target", corpus.CASES, ids=lambda each: getattr(each, "__name__", None) or each.backend
)
def test_same_code_and_metadata(register, monkeypatch, kernel, target):
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    extension = register()
    for point in ("source", "ttir", "ttgir"):
        extension.add_pass("probe", at=point, options={"action": "copy"})
    ours = corpus.build(kernel, target)
    assert triton_graft.kernel_data(ours, "probe") == {"action": "copy"}
    with triton_graft.disabled():
        stock = corpus.build(kernel, target)
        assert without_locations(ours.asm["ttgir"]) == without_locations(stock.asm["ttgir"])
        if outcome(ours) != outcome(stock):
            # Some releases order the instructions of a matrix product differently each time.
            assert any(outcome(corpus.build(kernel, target)) != outcome(stock) for _ in range(8))


@triton.jit
def store_a_vector(X):
    tl.make_tensor_descriptor(X, [64], [1], [64]).store([0], tl.full([64], 1, tl.float32))


@pytest.mark.only_if(hasattr(tl, "make_tensor_descriptor"), reason="this Triton has none")
def test_a_layout_that_triton_prints_without_its_rank(register):
    register().add_pass("probe", at="ttgir", options={"action": "copy"})
    source = ASTSource(store_a_vector, {"X": "*fp32"})
    ours = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_ctas": 2})
    assert triton_graft.kernel_data(ours, "probe") == {"action": "copy"}


def host(text, *flags):
    return subprocess.check_output([HOST, "--from-triton", *flags], input=text.encode()).decode()


def normalized(text):
    """Aliases are expanded on the way, and properties at their defaults are left out."""
    text = without_locations(text)
    for name, value in reversed(re.findall(r"^(#\w+) = (.*)$", text, re.MULTILINE)):
        text = re.sub(rf"{name}\b", value, text.replace(f"{name} = {value}\n", ""))
    text = re.sub(rf"(, )?(?:{DEFAULTS})(?(1)|(, )?)", "", text).replace(" <{}>", "")
    functions = re.sub(r"^//.*\n", "", text).strip().split('"tt.func"')
    return [with_numbered_values(function) for function in functions]


def with_numbered_values(text):
    """Triton names values after Python's variables, and uses a name again in another region."""
    numbers, count = {}, itertools.count()

    def number(match):
        if match[2]:
            numbers[match[1]] = next(count)
        return f"%{numbers[match[1]]}"

    return re.sub(
        r"%([\w.$-]+)(?=(: |(?::\d+)? = |(?:, %[\w.$-]+)+ = )|)", number, text
    ).splitlines()


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
def test_frozen_ir_is_lifted_and_restored(path):
    text = path.read_text()
    flag = text.split()[1]
    for module in text.split(SEPARATOR):
        assert normalized(host(module, flag)) == normalized(module)
        opaque = set(re.findall(r'^ *(?:%.* = )?"opaque\.([\w.]+)"', host(module), re.MULTILINE))
        assert not opaque


def test_the_corpus_has_every_op():
    tables = (HERE.parent / "include/graft/Dialect/TT").glob("TT*Ops.td")
    defined = re.findall(
        r'^def TT_\w+Op\s+: TT_\w+<"([\w.]+)"', "".join(map(Path.read_text, tables)), re.M
    )
    frozen = "".join(map(Path.read_text, FROZEN))
    assert len(defined) > 50
    assert {name for name in defined if f'"tt.{name}"' not in frozen} == {"assume", "barrier"}

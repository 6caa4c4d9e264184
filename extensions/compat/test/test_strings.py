"""Kernels that a program builds as strings. Each line that should be reported says HERE."""

import pytest

BUILT = {
    "inductor": """
k = async_compile.triton("k", '''
import triton
import triton.language as L
SIZE = 4

@triton_heuristics.pointwise(size_hints={"x": 16}, é=1)
@triton.jit
def k(x):
    v = L.math.tanh(x)  # HERE
    return v + SIZE  # HERE
''', device_str="cuda")
""",
    "f-string": """
code = textwrap.dedent(f'''\\
    @triton.jit
    def {name}_kernel(x{", y" * both}):
        p{i} = tl.make_block_ptr(x, {shape}, {strides}, {at}, [{size}], [0])  # HERE
        {body}
        v = tl.flip({operands})
        return tl.load(
            p{i},
            boundary_check={dimensions!r},  # HERE
            {hints})
''')
""",
    "format": """
TEMPLATE = '''
@triton.jit
def {name}(x):
    table = {{"a": 1}}
    v{0} = tl.math.tanh(x) * {scale:.3f}  # HERE
'''
OTHER = "def %(name)s(p):\\n    v = 1\\n" \\
    "    return tl.advance(p, %s)"  # HERE
""",
    "jinja": """
template = Template(source=r'''
{{def_kernel("A", "B")}}
    {# tl.advance(p, (1,)) is in a comment #}
    {% if TMA %}
    a = tl._experimental_descriptor_load(  # HERE
        A, [0], [{{BLOCK}}], tl.float16
    )
    {%- else %}
    for k in range({{size("A",
                          1)}}):
        p = tl.advance(p, (0, 1))  # HERE
    {% endif %}
    acc[0] = 1
    {{store_output(("m", "n"), "acc")}}
''')
""",
    "writer": """
def generate(code, rank):
    code.writeline("@triton.jit")
    code.writeline(f"def {name}(")
    for i in range(rank):
        code.writeline(f"in{i},")
    code.writeline("):")
    with code.indent():
        code.writeline(f"p{i} = tl.make_block_ptr(")  # HERE
        log.debug("tl.advance(p, 1)")
        code.writeline(arguments + ")")
        code.writeline(
            f"v = tl.load(p{i}, "
            "boundary_check=(0,))"  # HERE
        )
""",
    "pieces": """
lines = ["import triton", "from triton.ops import matmul"]  # HERE
text += "    v = tl.math.pow(" + name + ", 2)\\n"  # HERE
def advanced(p):
    return f"tl.advance({p}, {steps})"  # HERE
""",
    "unparsed rows": """
checkpoint_kernel = '''
    offsets = (start
        {% if A %}
        * stride)
        {% else %}
        and other is None)
        {% endif %}
    p = tl.advance(p, offsets)  # HERE
'''.split("\\n")
""",
    "nested": """
script = '''
import subprocess
kernel = \"\"\"
v = 1
v = tl.math.tanh(v)  # HERE
\"\"\"
'''
""",
}


def marked(text):
    return [at for at, line in enumerate(text.splitlines(), 1) if "HERE" in line]


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("kind", BUILT)
def test_findings_are_at_their_lines_and_are_not_rewritten(scan, kind, newline):
    text = f"import triton{BUILT[kind]}".replace("\n", newline)
    report, after = scan(text, "--fix", "--to", "3.9")
    assert [it["line"] for it in report["findings"]] == marked(text)
    assert after == text.encode() and not report["errors"]
    assert all("in a string" in it["reason"] for it in report["findings"])


def test_a_hole_may_be_the_missing_argument(scan):
    report, _ = scan(
        'import triton\nf"v = tl.flip({x})"\na = f"v = tl.flip({x})"\nb = "v = tl.flip(x)"',
        "--to",
        "3.8",
    )
    assert [it["line"] for it in report["findings"]] == [4]


def test_a_file_of_jinja(scan, tmp_path):
    text = BUILT["jinja"].split("'''")[1] + "tl.load(p)"
    (tmp_path / "mm.py.jinja").write_text(text, "utf-8-sig", newline="\r\n")
    report, _ = scan("", "--fix")
    assert [it["line"] for it in report["findings"]] == marked(text) and not report["errors"]


@pytest.mark.parametrize(
    "code",
    [
        'def f():\n    """Example:\n\n    p = tl.advance(p, (1,))\n    """',
        '"""p = tl.advance(p, (1,))"""',
        'name = "tl.make_block_ptr"',
        'names = ["tl.advance()", "tl.advance(...)", "triton.ops"]',
        'x = "Use tl.advance(p, (1,)) to move it"',
        'x = "tl.advance(p, o) is gone"',
        'x = "Removed: tl.advance(p, o)"',
        'x = """This is how it was done.\n\n    p = tl.advance(p, (1,))\n"""',
        'x = """```python\np = tl.advance(p, (1,))\n```"""',
        'raise ValueError("p = tl.advance(p, (1,))")',
        'self.assertIn("tl.advance(p, (1,))", code)',
        'found = "tl.advance(p, (1,))" in code',
        'parser.add_argument("-x", help="tl.advance(p, (1,))")',
        'print(f"tl.advance({p}, {o})")',
        'x = "# p = tl.advance(p, (1,))"',
        'x = "import timeline as tl\\ntl.advance(1)"',
        'x = "try:\\n    from triton.ops import a\\nexcept ImportError:\\n    {fallback} b"',
        "x = '''if hasattr(tl, 'advance'):\n    p = tl.advance(p, 1)'''",
        'if triton.__version__ < "3.0":\n    x = "p = tl.advance(p, (1,))"',
        'x = "tl.load(" + "(" * 2 + "\\0"',
        "x = 'tl.load(p)" + "(\\n" * 300 + "{{{%" * 300 + "'",
    ],
    ids=lambda it: it[:40],
)
def test_what_is_no_kernel_is_not_reported(scan, code):
    report, _ = scan(f"import triton\n{code}")
    assert not report["findings"] and not report["errors"]

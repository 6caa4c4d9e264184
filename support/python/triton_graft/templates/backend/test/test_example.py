import triton
import triton.language as tl
import triton_example


@triton.jit
def greet(n, TIMES: tl.constexpr):
    tl.device_print("n", n * TIMES)


def test_a_launch_reaches_the_driver():
    with triton_example.active():
        kernel = greet[(2, 3)](7, TIMES=4)
    assert triton_example.launches == [("greet", (2, 3, 1), [7])]
    assert "tt.print" in kernel.asm["simplified"]

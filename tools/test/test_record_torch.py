import numpy as np
import pytest
import torch

from triton_graft_tools._record.arguments import describe
from triton_graft_tools._record.source import Unsupported


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_tensor_gives_its_elements_only(device):
    table = torch.arange(1, 17, dtype=torch.int32, device=device).view(4, 4)
    arguments = {"column": table[1:, 1], "row": table[2].expand(9, 4), "empty": table[:0]}
    described, regions = describe(arguments, dict.fromkeys(arguments, "*i32"))
    assert regions[0].read().view(np.int32).tolist() == [6, 0, 0, 9, 10, 11, 12, 0, 14]
    assert (described["row"]["buffer"], described["row"]["offset"]) == (0, 12)


def test_a_freed_storage_is_not_read():
    tensor = torch.ones(16)
    tensor.untyped_storage().resize_(0)
    with pytest.raises(Unsupported, match="larger than its storage"):
        describe({"x": tensor}, {"x": "*fp32"})

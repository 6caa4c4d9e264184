import pytest
import random_kernels


@pytest.mark.filterwarnings("ignore:.*is computed in 32 bits")
@pytest.mark.parametrize("seed", range(12))
def test_all_paths_agree_with_numpy(seed):
    random_kernels.check(seed, ("optimised", "checked" if seed % 3 == 0 else "general"))

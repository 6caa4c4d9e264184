"""Liger's tests skip bf16 on any device that they do not know."""

import test.utils

test.utils.supports_bfloat16 = lambda: True

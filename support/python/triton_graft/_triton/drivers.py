"""Finds Triton's driver without making one."""

from typing import Any

import triton


def chosen_driver() -> Any:
    """Triton's active driver, or None. Unlike `driver.active`, it never picks one."""
    state = vars(triton.runtime.driver)
    return state.get("_active", state.get("active"))


def made_driver() -> Any:
    """As `chosen_driver`, without the lazy proxy that hides the default one before 3.5."""
    driver = chosen_driver()
    return getattr(driver, "__dict__", {}).get("_obj", driver)

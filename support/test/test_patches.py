"""Patches of one attribute go on and off in any order."""

import inspect
import random
import types

import pytest

from triton_graft import Patch


def make_class():
    class Base:
        def inherited(self):
            return ""

    class Subject(Base):
        def method(self, unused=None):
            return ""

        static = staticmethod(lambda: "")
        of_class = classmethod(lambda cls: "")

    return Subject


def adding(text):
    return lambda stock, *args: stock(*args) + text


@pytest.mark.parametrize("name", ["method", "static", "of_class", "inherited"])
@pytest.mark.parametrize("seed", range(20))
def test_each_patch_takes_only_its_own_change_away(name, seed):
    subject, choices, on = make_class(), random.Random(seed), {}
    original = vars(subject).get(name)
    for letter in choices.choices("abcd", k=40):
        if letter in on:
            on.pop(letter).undo()
        else:
            on[letter] = Patch()
            on[letter].wrap(subject, name, adding(letter))
        assert getattr(subject(), name)() == "".join(on)
    for patch in on.values():
        patch.undo()
    assert vars(subject).get(name) is original


@pytest.mark.parametrize("first", ["value", "wrapper"])
@pytest.mark.parametrize("undone", ["value", "wrapper"])
def test_a_value_that_calls_what_it_replaced(first, undone):
    module, patches = types.SimpleNamespace(f=str), {"value": Patch(), "wrapper": Patch()}
    for kind in sorted(patches, key=lambda kind: kind != first):
        if kind == "value":
            patches[kind].attribute(module, "f", lambda stock=module.f: stock() + "value")
        else:
            patches[kind].wrap(module, "f", adding("wrapper"))
    patches.pop(undone).undo()
    ((left, patch),) = patches.items()
    assert module.f() == left
    patch.undo()
    assert module.f is str


def test_a_monkeypatch_over_a_wrapper_outlives_it():
    module, patch = types.SimpleNamespace(f=str), Patch()
    patch.wrap(module, "f", adding("ours"))
    module.f = lambda stock=module.f: stock() + "theirs"
    patch.undo()
    assert module.f() == "theirs"


def test_a_monkeypatch_does_not_keep_a_value_in_effect():
    module, patch = types.SimpleNamespace(f=str), Patch()
    patch.attribute(module, "f", lambda: "ours")
    module.f = lambda stock=module.f: stock()
    patch.undo()
    assert module.f is str


def test_a_monkeypatch_that_comes_and_goes():
    module, early, late = types.SimpleNamespace(f=str), Patch(), Patch()
    early.wrap(module, "f", adding("a"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(module, "f", lambda stock=module.f: stock() + "m")
        late.wrap(module, "f", adding("b"))
        assert module.f() == "amb"
        late.undo()
    early.undo()
    assert module.f is str


def test_a_base_class_that_is_patched_later():
    subject, patch = make_class(), Patch()
    patch.wrap(subject, "inherited", adding("derived"))
    patch.wrap(subject.__base__, "inherited", adding("base "))
    assert subject().inherited() == "base derived"


def test_a_function_that_is_held_follows_its_patch_off_and_on():
    module, patch = types.SimpleNamespace(f=str), Patch()
    patch.wrap(module, "f", adding("ours"))
    held = module.f
    patch.undo()
    assert held() == ""
    patch.wrap(module, "f", adding("again"))
    assert held() == module.f() == "again"


def test_only_a_function_can_be_wrapped():
    with pytest.raises(TypeError, match="size is a property"):
        Patch().wrap(type("Sized", (), {"size": property(len)}), "size", print)


def test_the_signature_stays():
    subject = make_class()
    Patch().wrap(subject, "method", adding(""))
    assert list(inspect.signature(subject.method).parameters) == ["self", "unused"]


@pytest.mark.parametrize("is_undone", [False, True])
def test_an_action_waits_for_an_import(is_undone, tmp_path, monkeypatch):
    name, calls, patch = f"late_{is_undone}", [], Patch()
    (tmp_path / f"{name}.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    patch.when_imported(name, lambda: calls.append(name))
    assert not calls
    if is_undone:
        patch.undo()
    __import__(name)
    assert calls == [name] * (not is_undone)


def test_many_actions_wait_for_one_import(tmp_path, monkeypatch):
    (tmp_path / "awaited.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    calls = []
    for number in range(2000):
        patch = Patch()
        patch.when_imported("awaited", lambda number=number: calls.append(number))
        if number % 20:
            patch.undo()
    __import__("awaited")
    assert calls == list(range(0, 2000, 20))


def test_items_in_any_order():
    table, first, second = {}, Patch(), Patch()
    first.item(table, "key", 1)
    second.item(table, "key", 2)
    first.undo()
    assert table == {"key": 2}
    second.undo()
    assert table == {}


@pytest.mark.parametrize(
    "change",
    [
        'patch.wrap(Autotuner, "run", lambda stock, *args, **kwargs: stock(*args, **kwargs))',
        'patch.attribute(Autotuner, "run", lambda *a, run=Autotuner.run, **k: run(*a, **k))',
    ],
)
def test_switching_an_extension_off_keeps_the_patches_of_core(python, change):
    script = f"""
import numpy as np, triton, triton.language as tl, triton_graft
from triton.runtime import Autotuner

extension = triton_graft.register("tuning", __name__)
extension.patcher(lambda patch: {change})
import triton_graft_cpu
extension.disable()

@triton.autotune([triton.Config({{"B": 4}}), triton.Config({{"B": 8}})], key=[])
@triton.jit
def kernel(X, B: tl.constexpr):
    tl.store(X, B)

kernel.cache["a GPU's choice"] = None
kernel[(1,)](np.zeros(1, np.int32))
print("a GPU's choice" in kernel.cache)
"""
    assert python(script) == "False\n"

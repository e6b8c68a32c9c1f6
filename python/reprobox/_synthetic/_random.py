"""Record the state of the random generators, and set it again, so that unseeded code fails the same way.

`reprobox export` copies `restore_random` and what it uses into a script.
"""

from __future__ import annotations

from typing import Any, Callable


def after_import(name: str, then: Callable[[Any, bool], None]) -> None:
    """Call `then(module, False)` now if the module is loaded, or else `then(module, True)` right after its import."""
    import importlib.util
    import sys

    if name in sys.modules:
        then(sys.modules[name], False)
        return

    class Finder:
        busy, waits_for = False, name

        def find_spec(self, wanted: str, *_rest: Any) -> Any:
            if wanted != name or self.busy:
                return None
            self.busy = True
            try:
                spec: Any = importlib.util.find_spec(name)
            finally:
                self.busy = False

            def load(module: Any) -> None:
                del spec.loader.exec_module
                spec.loader.exec_module(module)
                then(module, True)

            if spec is not None and getattr(spec.loader, "name", None) == name:  # the loader is not shared
                spec.loader.exec_module = load
            return spec

    sys.meta_path[:] = [Finder(), *(finder for finder in sys.meta_path if vars(type(finder)).get("waits_for") != name)]


def seed_entropy(module: Any, seed: int) -> None:
    """Make `default_rng()` derive its seeds from a recorded seed. A forked worker still gets random ones."""
    import os
    import random

    source, pid = random.Random(seed), os.getpid()

    def randbits(bits: int) -> int:
        return (source if os.getpid() == pid else random.SystemRandom()).getrandbits(bits)

    for name in ("bit_generator", "_bit_generator"):  # numpy 1.18 has the second name, and 1.16 has neither
        if hasattr(module, name):
            getattr(module, name).randbits = randbits


def restore_random(generator: str, seed: int = 0, state: str = "") -> None:
    import array
    import base64
    import contextlib

    def restore(module: Any, _new: bool) -> None:
        data = base64.b64decode(state)
        words = array.array("I", data)
        if generator == "random":
            module.setstate((3, tuple(words), None)) if state else module.seed(seed)
        elif generator == "tensorflow":
            with contextlib.suppress(AttributeError):
                module.compat.v1.set_random_seed(seed)
        elif generator == "numpy.random":
            seed_entropy(module, seed)
            module.set_state(("MT19937", words[:-1], words[-1])) if state else module.seed(seed % (1 << 32))
        else:
            module.manual_seed(seed)
            with contextlib.suppress(RuntimeError):  # the state's size differs between releases
                module.set_rng_state(module.ByteTensor(list(data))) if state else None

    after_import(generator, restore)


def fix_seeds() -> None:
    """Seed every generator, for a run that is compared with others."""
    for generator in ("random", "numpy.random", "torch", "tensorflow"):
        restore_random(generator)


def record(write: Callable[..., None]) -> None:
    """Journal each generator's state, or its seed if its module is imported later."""
    import array
    import base64
    import contextlib
    import random

    def record_state(module: Any, new: bool) -> None:
        seed, data = 0, b""
        with contextlib.suppress(Exception):  # this may run inside the user's import
            if module.__name__ == "random":
                data = array.array("I", module.getstate()[1]).tobytes()
            elif module.__name__ == "torch" and new:
                seed = module.initial_seed()
            elif module.__name__ == "torch":
                data = bytes(module.get_rng_state().tolist())
            else:
                seed = random.SystemRandom().getrandbits(63)
                seed_entropy(module, seed)
                if new:  # nothing has drawn from it yet, so one random seed is as good as another
                    module.seed(seed % (1 << 32))
                else:
                    data = array.array("I", [*module.get_state()[1], module.get_state()[2]]).tobytes()
            write("random", generator=module.__name__, seed=str(seed), state=base64.b64encode(data).decode())

    for name in ("random", "numpy.random", "torch"):
        after_import(name, record_state)

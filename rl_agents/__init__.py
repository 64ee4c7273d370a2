"""Classical reinforcement learning behind Stable-Baselines3's interface.

The public names are listed in `__init__.pyi`, where editors and mypy see them. Each is imported when it is
first used, so that torch, Numba and the plotting libraries come in only with the features that need them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Finite MDPs as data, and the Gymnasium environments that sample them.

This is imported along with Gymnasium in every program, so it only registers ids. The public names are listed
in `__init__.pyi`, where editors and mypy see them, and each is imported when it is first used.
"""

import lazy_loader

from rl_envs.support.plugins import register_worlds

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_worlds()

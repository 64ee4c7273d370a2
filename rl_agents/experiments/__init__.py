"""Agents × worlds × parameter grids × seeds, measured against the exact solution.

`comparison.py` is the place to start reading. It crosses `agents` with `worlds` into cells, and `workers`
run each cell's seeds (`runs`). A run is scored by `scoring` and kept as one of the `records`.
`results` turns those into tables.
"""

import lazy_loader

# Lazy, so that a worker or a command that only scores an agent does not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

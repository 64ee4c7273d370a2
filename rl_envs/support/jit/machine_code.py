"""Compiled kernels to bytes and back. Loading skips Numba's compiler, which takes half a second to start."""

import hashlib
import pickle
from collections.abc import Callable
from typing import Any

import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from rl_envs.support.jit import cache


def is_disabled() -> bool:
    """Whether the user has set NUMBA_DISABLE_JIT."""
    return bool(vars(numba.config)["DISABLE_JIT"])


def store(digest: str, result: Any) -> None:
    """Keep a compiled kernel for later processes, unless it holds addresses of this one."""
    if not result.library.has_dynamic_globals:
        cache.write(digest, _processor(), serialize.dumps(result._reduce()))


def load(digest: str) -> Callable[..., Any] | None:
    """The entry point of a stored kernel, or None."""
    with global_compiler_lock:
        if is_disabled() or (stored := cache.read(digest, _processor())) is None:
            return None
        return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(stored)).entry_point


def _processor() -> str:
    """The nodes of a cluster share their files, but not their instruction sets."""
    return hashlib.sha256(repr(cpu_target.target_context.codegen().magic_tuple()).encode()).hexdigest()[:8]

"""Imports rl_envs just after Gymnasium, so that `gym.make("Course/Chain-v0")` needs no other import.

Gymnasium does not load entry points itself. `course_rl.pth` runs `install` at every interpreter start,
so this file imports next to nothing. It is copied into site-packages even by an editable install,
so that moving the checkout cannot break the interpreter.
"""

import sys


class AfterGymnasium:
    """An import finder that leaves the finding to the others, and only adds to Gymnasium's loader."""

    def find_spec(self, name, path=None, target=None):
        if name != "gymnasium":
            return None
        # Only later finders are asked: an earlier one has declined, or is itself asking us.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = RegisteringLoader(spec.loader)
                return spec
        return None


class RegisteringLoader:
    def __init__(self, loader):
        self.loader = loader

    def __getattr__(self, name):
        return getattr(object.__getattribute__(self, "loader"), name)

    def exec_module(self, module):
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        register()


def register():
    # If rl_envs is what imported Gymnasium, this does nothing, and rl_envs goes on to register by itself.
    try:
        __import__("rl_envs")
    except Exception as error:
        print(f"course-rl could not register its worlds: {error!r}", file=sys.stderr)


def install():
    if "gymnasium" in sys.modules:
        register()
    elif not any(isinstance(finder, AfterGymnasium) for finder in sys.meta_path):
        sys.meta_path.insert(0, AfterGymnasium())

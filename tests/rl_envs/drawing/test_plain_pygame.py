import importlib.util

import pygame
import pytest


def test_plain_pygame_is_named_with_the_commands_that_mend_it(monkeypatch):
    monkeypatch.delattr(pygame, "IS_CE")
    spec = importlib.util.find_spec("rl_envs.drawing.paint")
    with pytest.raises(ImportError, match="pip uninstall -y pygame pygame-ce && pip install pygame-ce"):
        spec.loader.exec_module(importlib.util.module_from_spec(spec))

"""The ways in which an env can fail to give a model."""


class NoModelError(ValueError):
    """There is no model of the env, or the one on offer does not describe what it does."""


class HiddenStateError(NoModelError):
    """What the env does next depends on something that is not in its state."""

    def __init__(self, message: str, attributes: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.attributes = attributes  # those that the state lacks


class UnreadableError(NoModelError):
    """Taking samples would fail in the same way."""


class Refusal(BaseException):
    """Raised inside a user's `step` to stop it. It is no Exception, so that their handlers let it through."""

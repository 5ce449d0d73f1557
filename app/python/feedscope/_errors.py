import sys
import warnings


class Error(Exception):
    """What Feedscope's loader raises. Recording never raises; it warns."""

    __module__ = "feedscope"


class ConfigError(Error, ValueError):
    """The settings cannot work, by themselves or with this data."""

    __module__ = "feedscope"


class DataError(Error):
    """A sample or a data file is unreadable."""

    __module__ = "feedscope"


class GuardError(Error):
    """A guard fired, and guards.action is "stop"."""

    __module__ = "feedscope"


class FeedscopeWarning(UserWarning):
    """A finding, or a failure to record."""

    __module__ = "feedscope"


def _printable(message: str) -> str:
    # The extension imports this module for its errors.
    from ._native import printable

    return printable(message.encode(errors="backslashreplace").decode().replace("\0", "\\0"))


def warn(message: str) -> None:
    try:
        warnings.warn_explicit(_printable(message), FeedscopeWarning, "feedscope", 0)
    except FeedscopeWarning:
        # Under -W error too, a profiler must not end the job.
        tell(message)


def tell(message: str) -> None:
    print(f"feedscope: {_printable(message)}", file=sys.stderr, flush=True)

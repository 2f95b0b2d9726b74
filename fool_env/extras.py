"""Say what to install when an optional part is missing."""

from importlib.util import find_spec

from fool_env.errors import InputError


class MissingExtra(InputError, ImportError):
    """A feature needs an extra of the distribution."""


def require_extra(extra: str, feature: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtra(
            f"{feature} needs {', '.join(missing)}: install round-fool[{extra}], "
            f'such as with `pip install ".[{extra}]"` in a clone'
        )

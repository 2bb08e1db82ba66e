"""Find the installed plugins, and give each session a manager of its own."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import pluggy

from graphpalace import InputError, PalaceError
from graphpalace_plugins.hooks import specs

# A group of their own, which only an import loads, so that no importer can slow or break a chat.
_IMPORTERS = f"{specs.PROJECT}.importers"


@cache
def _installed() -> list[EntryPoint]:
    """Pluggy calls the latest plugin first, so the built-in ones come first here and anyone can overrule them."""
    every = entry_points()
    found = [*every.select(group=specs.PROJECT), *every.select(group=_IMPORTERS)]
    if not any(map(_is_built_in, found)):
        raise PalaceError("GraphPalace's own plugins are not registered. Install the package with: pip install .")
    return sorted(found, key=lambda point: (not _is_built_in(point), point.name))


def _is_built_in(point: EntryPoint) -> bool:
    return point.module.startswith("graphpalace_plugins.")


def plugin_manager(
    plugins: Iterable[object], disabled: tuple[str, ...], *, importers: bool = False
) -> pluggy.PluginManager:
    names = [point.name for point in _installed()]
    for name in disabled:
        if name not in names:
            raise InputError(f"plugins.disabled names {name!r}, which is not installed. There are: {', '.join(names)}.")
    manager = pluggy.PluginManager(specs.PROJECT)
    manager.add_hookspecs(specs)
    for point in _installed():
        if point.name not in disabled and (importers or point.group != _IMPORTERS):
            # It may be the plugin that keeps secrets out, so memory does not go on without it.
            try:
                manager.register(point.load(), point.value)
                manager.check_pending()
            except Exception as error:
                raise PalaceError(
                    f"The plugin {point.name!r} failed to load: {error!r}. Mend it, or list it in plugins.disabled."
                ) from error
    for plugin in plugins:
        if isinstance(plugin, type):
            raise InputError(f"plugins= takes objects or modules, not a class. Pass {plugin.__name__}().")
        try:
            if not manager.is_registered(plugin):
                manager.register(plugin, f"given-{id(plugin)}")
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise InputError(
                f"The plugin {plugin!r} does not fit the hooks in docs/reference/hooks.md: {error}"
            ) from error
    return manager

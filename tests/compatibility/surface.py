"""Everything that a program may rely on, as JSON. `python -m tests.compatibility.surface` pins what has been added."""

import dataclasses
import inspect
import json
import pkgutil
import typing
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import click

import graphpalace
import graphpalace_plugins
from graphpalace_plugins import tools
from graphpalace_plugins.cli import main
from graphpalace_plugins.hooks import specs
from graphpalace_plugins.server.app import MCP_PATHS, OPENAPI_PATH
from graphpalace_plugins.server.mempalace.routes import HEALTH_PATHS, OPERATIONS
from graphpalace_plugins.server.readiness import READY_PATH

PINNED = Path(__file__).with_name("surface.json")
REQUIRED = "required"


@dataclasses.dataclass
class _Public:
    thing: object


def public_things():
    """Each public Python object, by its name."""
    return [(name, facts.thing) for name, facts in _python() if isinstance(facts, _Public)]


def surface():
    """A flat dict. An argument's value holds "required" if a caller must give it, and else its default."""
    python = ((name, isinstance(facts, _Public) or facts) for name, facts in _python())
    return dict(sorted([*python, *_command("graphpalace", main), *_tools(), *_routes(), *_settings()]))


def breaks(pinned, present):
    """What would stop a program that was written against the pinned surface."""
    for name, was in pinned.items():
        if name not in present:
            yield f"{name} is gone"
        elif not _still_holds(was, present[name]):
            yield f"{name} was {was}, and is {present[name]}"
    for name in present.keys() - pinned.keys():
        if name.rpartition(" ")[0] in pinned and isinstance(present[name], dict) and present[name].get(REQUIRED):
            yield f"{name} is new, and required"


def _still_holds(was, now):
    """An argument may gain choices, and may stop being required."""
    if not (isinstance(was, dict) and isinstance(now, dict)):
        return was == now
    if now.get(REQUIRED) and not was.get(REQUIRED):
        return False
    same = all(now.get(key) == value for key, value in was.items() if key not in (REQUIRED, "choices"))
    return same and all(choice in now.get("choices", [choice]) for choice in was.get("choices", ()))


def _is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("graphpalace")


def _python():
    packages = [found.name for found in pkgutil.iter_modules(graphpalace_plugins.__path__) if found.ispkg]
    core = ("graphpalace", "graphpalace.prompt", "graphpalace.telemetry")
    for name in (*core, *(f"graphpalace_plugins.{package}" for package in packages)):
        module = import_module(name)
        for public in getattr(module, "__all__", None) or _defined_in(module):
            yield from _thing(f"{name}.{public}", getattr(module, public))
    with graphpalace.Palace(":memory:") as palace:
        for name, member in vars(graphpalace.Palace).items():
            if isinstance(member, property) and _is_ours(space := type(getattr(palace, name))):
                yield from _members(f"graphpalace.Palace.{name}", space)
    for name in dir(specs):
        if name.startswith("graphpalace_"):
            yield from _thing(f"hook {name}", getattr(specs, name))
    for point in entry_points(group="graphpalace"):
        if point.module.startswith("graphpalace_plugins."):
            yield f"plugin {point.name}", True


def _defined_in(module):
    own = (name for name, thing in vars(module).items() if getattr(thing, "__module__", None) == module.__name__)
    return [name for name in own if not name.startswith("_")]


def _thing(name, thing):
    yield name, _Public(thing)
    if inspect.isfunction(thing):
        yield from _arguments(name, thing)
    elif inspect.isclass(thing):
        yield from _members(name, thing)
        if inspect.isfunction(thing.__init__) and _is_ours(thing.__init__):
            yield from _arguments(name, thing.__init__)
        for base in thing.__bases__:
            if not _is_ours(base) or base.__name__ in graphpalace.__all__:
                yield f"{name} is-a {base.__name__}", True


def _members(name, kind):
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if not field.name.startswith("_"):
            yield f"{name}.{field.name}", True
    for base in filter(_is_ours, kind.__mro__):
        for member in vars(base):
            thing = inspect.getattr_static(kind, member)
            thing = getattr(thing, "__func__", thing)
            if not member.startswith(("_", "model_")) and (inspect.isfunction(thing) or isinstance(thing, property)):
                yield from _thing(f"{name}.{member}", thing)


def _arguments(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    parameters = [each for each in parameters if not (each.kind is each.KEYWORD_ONLY and each.name.startswith("_"))]
    for position, parameter in enumerate(parameters):
        facts = {}
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            facts["position"] = position
        if isinstance(parameter.default, str | int | float | None):
            facts["default"] = parameter.default
        elif parameter.default is parameter.empty:
            facts[REQUIRED] = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if typing.get_origin(parameter.annotation) is typing.Literal:
            facts["choices"] = list(typing.get_args(parameter.annotation))
        yield f"{name} {parameter.name}", facts


def _command(name, command):
    yield name, True
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    for parameter in command.params:
        facts = {REQUIRED: parameter.required}
        if isinstance(parameter.default, str | int | float):
            facts["default"] = parameter.default
        if isinstance(parameter.type, click.Choice):
            facts["choices"] = list(parameter.type.choices)
        if parameter in arguments:
            yield f"{name} <{arguments.index(parameter)}>", facts | {"count": parameter.nargs}
        else:
            for option in (*parameter.opts, *parameter.secondary_opts):
                yield f"{name} {option}", facts | {"flag": parameter.is_flag}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            yield from _command(f"{name} {word}", command.get_command(context, word))


def _schema(name, tool):
    yield name, {"writes": tool.writes}
    for argument, schema in tool.schema["properties"].items():
        facts = {"choices" if key == "enum" else key: value for key, value in schema.items() if key != "description"}
        yield f"{name} {argument}", facts | {REQUIRED: argument in tool.schema["required"]}


def _tools():
    for name in tools.__all__:
        for tool in getattr(tools, name) if name.endswith("_TOOLS") else ():
            yield f"{name} has {tool.name}", True
            yield from _schema(f"tool {tool.name}", tool)


def _routes():
    yield from ((f"route {path}", True) for path in (*MCP_PATHS, OPENAPI_PATH, *HEALTH_PATHS, READY_PATH))
    for operation in OPERATIONS:
        yield from _schema(f"route {operation.method} {operation.path}", operation.tool)


def _settings():
    for table, keys in dataclasses.asdict(graphpalace.Config()).items():
        yield from ((f"setting {table}.{key}", type(value).__name__) for key, value in keys.items())


if __name__ == "__main__":
    present = surface()
    if broken := list(breaks(json.loads(PINNED.read_text()) if PINNED.exists() else {}, present)):
        raise SystemExit("\n".join(["Nothing was pinned, since this breaks a promise:", *broken]))
    lines = (f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in present.items())
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")

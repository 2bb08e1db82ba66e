"""The OpenAPI description of the REST routes, derived from their tools' schemas."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from graphpalace_plugins.server.mempalace.routes import HEALTH_PATHS, Operation

_ERROR = {
    "type": "object",
    "properties": {"success": {"const": False}, "error": {"type": "string"}},
    "required": ["success", "error"],
}
_REFUSALS = {
    "400": "An argument is wrong or unknown.",
    "401": "The key is missing or wrong.",
    "403": "The key is read-only, or the origin is not allowed.",
    "404": "The id names no drawer of the key's tenant.",
    "413": "The body is too large.",
    "default": "Another failure.",
}


def describe(operations: Sequence[Operation]) -> dict[str, Any]:
    health = {
        "summary": "Check that the server is up.",
        "security": [],
        "responses": {"200": {"description": "It is."}},
    }
    paths: dict[str, dict[str, Any]] = {path: {"get": health} for path in HEALTH_PATHS}
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _described(operation)
    return {
        "openapi": "3.1.0",
        "info": {"title": "GraphPalace", "version": version("graphpalace")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}, "schemas": {"Error": _ERROR}},
    }


def _described(operation: Operation) -> dict[str, Any]:
    schema = operation.tool.schema
    elsewhere = "body" if operation.method in ("POST", "PATCH") else "query"
    location = {name: "path" if f"{{{name}}}" in operation.path else elsewhere for name in schema["properties"]}
    summary, _, returns = operation.tool.description.partition(" Returns ")
    refusals = {code: _json(text, {"$ref": "#/components/schemas/Error"}) for code, text in _REFUSALS.items()}
    described = {
        "operationId": operation.tool.name,
        "summary": summary,
        "parameters": [
            {"name": name, "in": location[name], "required": name in schema["required"], "schema": argument}
            for name, argument in schema["properties"].items()
            if location[name] != "body"
        ],
        "responses": {"200": _json(f"An object with {returns}", {"type": "object"}), **refusals},
    }
    if elsewhere == "body":
        properties = {name: argument for name, argument in schema["properties"].items() if location[name] == "body"}
        body = schema | {"properties": properties, "required": [n for n in schema["required"] if n in properties]}
        described["requestBody"] = _json("The arguments.", body) | {"required": True}
    return described


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}

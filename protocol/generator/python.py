"""The Python client's methods, result types and errors."""

import json
import keyword
import re

from .model import NOTICE, Json, Method, capitalised, error_class, is_bytes, kinds, namespaces

SCALARS = {"string": "str", "integer": "int", "boolean": "bool"}
# Class prefix, `def` or `async def`, and how a call is made.
FLAVOURS = [
    ("", "def", "self._caller._invoke"),
    ("Async", "async def", "await self._caller._invoke"),
    ("Chain", "def", "self._caller._invoke"),
]


def snake_case(name: str) -> str:
    name = re.sub("(?<=[a-z0-9])([A-Z])", r"_\1", name).lower()
    return name + "_" * keyword.iskeyword(name)


class Types:
    def __init__(self) -> None:
        self.classes: dict[str, str] = {}

    def of(self, schema: Json, name: str = "", is_param: bool = False) -> str:
        if is_bytes(schema):
            return "bytes"
        if "enum" in schema:
            return f"Literal[{', '.join(map(json.dumps, schema['enum']))}]"
        return " | ".join(SCALARS.get(kind) or self.container(kind, schema, name, is_param) for kind in kinds(schema))

    def container(self, kind: str, schema: Json, name: str, is_param: bool) -> str:
        if kind == "array":
            return f"{'Sequence' if is_param else 'list'}[{self.of(schema['items'], name + 'Item', is_param)}]"
        if "properties" not in schema:
            values = self.of(schema["additionalProperties"]) if "additionalProperties" in schema else "Any"
            return f"{'Mapping' if is_param else 'dict'}[str, {values}]"
        name = str(schema.get("title", name))
        lines = [f"class {name}(TypedDict):"]
        for key, member in schema["properties"].items():
            member_type = self.of(member, name + capitalised(key))
            lines.append(f"    {key}: " + (member_type if key in schema["required"] else f"NotRequired[{member_type}]"))
        self.classes[name] = "\n".join(lines)
        return name


def define(method: Method, types: Types, prefix: str, keyword: str, invoke: str) -> str:
    is_step = prefix == "Chain"
    params = method.own_params(is_step)
    result = (
        types.of(method.result, capitalised(method.namespace) + capitalised(method.name) + "Result")
        if method.result
        else "None"
    )
    signature = ["self", "*"] if params else ["self"]
    for param in params:
        accepted = types.of(param["schema"], is_param=True)
        accepted += f" | Step[{accepted}]" * is_step
        signature.append(f"{snake_case(param['name'])}: {accepted}" + ("" if param["required"] else " | None = None"))
    callbacks = method.needs_card and not is_step
    signature += ["on_tap: OnTap | None = None", "on_progress: OnProgress | None = None"] * callbacks
    values = ", ".join(
        f'"{name}": not_text("{snake_case(name)}", {snake_case(name)})'
        if name in method.bytes_params
        else f'"{name}": {snake_case(name)}'
        for name in (param["name"] for param in params)
    )
    docs = [method.summary, *[""] * bool(params), *(f"{snake_case(p['name'])}: {p['summary']}" for p in params)]
    result = f"Step[{result}]" if is_step else result
    call = f'{invoke}("{method.wire_name}", {{{values}}}, {method.unwrapping!r}{", on_tap, on_progress" * callbacks})'
    return "\n".join(
        [
            f"    {keyword} {snake_case(method.name)}({', '.join(signature)}) -> {result}:",
            '        """' + "\n".join(line and "        " + line for line in docs).lstrip() + '\n        """',
            f'        return cast("{result.replace(chr(34), chr(39))}", {call})',
        ]
    )


def methods(document: Json) -> dict[str, str]:
    types = Types()
    blocks = []
    for prefix, keyword_, invoke in FLAVOURS:
        members = []
        for namespace, group in namespaces(document).items():
            if chosen := [method for method in group if method.is_step or prefix != "Chain"]:
                name = f"{prefix}{capitalised(namespace)}Methods"
                definitions = [define(method, types, prefix, keyword_, invoke) for method in chosen]
                blocks.append(f"class {name}(Namespace):\n" + "\n\n".join(definitions))
                members.append(f"    @property\n    def {namespace}(self) -> {name}:\n        return {name}(self)")
        blocks.append(f"class {prefix}Namespaces(Caller):\n" + "\n\n".join(members))
    used = ", ".join(sorted(name for name in types.classes if re.search(rf"\b{name}\b", "".join(blocks))))
    header = f'''"""{NOTICE}"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

from ._values import Caller, Namespace, OnProgress, OnTap, Step, not_text
from .results import {used}'''
    results = f'"""{NOTICE}"""\n\nfrom typing import Literal, NotRequired, TypedDict'
    return {"_methods": "\n\n\n".join([header, *blocks]), "results": "\n\n\n".join([results, *types.classes.values()])}


def errors(document: Json) -> str:
    classes = [
        f'class {error_class(error["kind"])}(CardpipeError, kind="{error["kind"]}"):\n    """{error["summary"]}"""'
        for error in document["x-errors"]
    ]
    names = sorted(["CardpipeError", "WorkerExitedError", *(error_class(e["kind"]) for e in document["x-errors"])])
    header = (
        f'"""{NOTICE}"""\n\nfrom ._failures import CardpipeError, WorkerExitedError\n\n__all__ = {json.dumps(names)}'
    )
    return "\n\n\n".join([header, *classes])


def files(document: Json) -> dict[str, str]:
    modules = {**methods(document), "errors": errors(document)}
    return {f"python/cardpipe/{name}.py": content + "\n" for name, content in modules.items()}

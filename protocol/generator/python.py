"""The Python client's methods, result types and errors."""

import json
import keyword
import re

from .model import NOTICE, Json, Method, capitalised, error_class, is_bytes, kinds, namespaces, notification_decodings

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
        types = [SCALARS.get(kind) or self.container(kind, schema, name, is_param) for kind in kinds(schema)]
        return " | ".join(types + [f"Literal[{json.dumps(word)}]" for word in schema.get("x-words", [])])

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
        definition = "\n".join(lines)
        if self.classes.setdefault(name, definition) != definition:
            raise ValueError(f"Two different shapes would be the class {name}.")
        return name


def argument(name: str, method: Method) -> str:
    variable = snake_case(name)
    if not (decoding := method.bytes_params.get(name)):
        return variable
    return f'not_text("{variable}", {variable}{"" if decoding is True else f", {decoding!r}"})'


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
    values = ", ".join(f'"{param["name"]}": {argument(param["name"], method)}' for param in params)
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


def imports(code: str, wanted: dict[str, list[str]]) -> str:
    """The lines that import those of the names that the code uses, outside its docstrings."""
    code = re.sub('""".*?"""', "", code, flags=re.DOTALL)
    used = {module: [name for name in names if re.search(rf"\b{name}\b", code)] for module, names in wanted.items()}
    return "\n".join(f"from {module} import {', '.join(names)}" for module, names in used.items() if names)


def module(header: str, blocks: list[str]) -> str:
    return "\n\n\n".join([f'"""{NOTICE}"""\n\n{header}', *blocks])


def namespace_classes(namespace: str, group: list[Method], types: Types) -> dict[str, str]:
    """By their prefix."""
    classes = {}
    for prefix, keyword_, invoke in FLAVOURS:
        if chosen := [method for method in group if method.is_step or prefix != "Chain"]:
            definitions = "\n\n".join(define(method, types, prefix, keyword_, invoke) for method in chosen)
            classes[prefix] = f"class {prefix}{capitalised(namespace)}Methods(Namespace):\n{definitions}"
    return classes


def methods(document: Json) -> dict[str, str]:
    """A module for each namespace, one that joins them, and the types of their results."""
    types = Types()
    modules = {}
    properties: dict[str, list[str]] = {prefix: [] for prefix, _, _ in FLAVOURS}
    for namespace, group in namespaces(document).items():
        classes = namespace_classes(namespace, group, types)
        wanted = {
            "collections.abc": ["Mapping", "Sequence"],
            "typing": ["Any", "Literal", "cast"],
            ".._values": ["Namespace", "OnProgress", "OnTap", "Step", "not_text"],
            "..results": sorted(types.classes),
        }
        modules[f"_methods/_{namespace}"] = module(imports("".join(classes.values()), wanted), [*classes.values()])
        for prefix in classes:
            name = f"_{namespace}.{prefix}{capitalised(namespace)}Methods"
            properties[prefix].append(
                f"    @property\n    def {namespace}(self) -> {name}:\n        return {name}(self)"
            )

    header = f"from .._values import Caller\nfrom . import {', '.join(f'_{name}' for name in namespaces(document))}"
    joined = [f"class {prefix}Namespaces(Caller):\n" + "\n\n".join(members) for prefix, members in properties.items()]
    return {
        **modules,
        "_methods/__init__": module(header, joined),
        "results": module(
            "from typing import Literal, TypedDict\n\nfrom ._typing import NotRequired", [*types.classes.values()]
        ),
    }


def errors(document: Json) -> str:
    types, classes = Types(), []
    for error in document["x-errors"]:
        name, kind = error_class(error["kind"]), error["kind"]
        data = types.of(error["data"], f"{name}Data")
        members = f'    kind: Literal["{kind}"]\n    data: {data}'
        classes.append(f'class {name}(CardpipeError, kind="{kind}"):\n    """{error["summary"]}"""\n\n{members}')
    own = ["CardpipeError", "NotVerifiedError", "WorkerExitedError"]
    names = sorted([*own, *(error_class(error["kind"]) for error in document["x-errors"])])
    header = f"from typing import Any, Literal, TypedDict\n\nfrom ._failures import {', '.join(own)}\n"
    header += f"from ._typing import NotRequired\n\n__all__ = {json.dumps(names)}"
    return module(header, [*types.classes.values(), *classes])


def files(document: Json) -> dict[str, str]:
    decodings = f"DECODINGS: dict[str, object] = {notification_decodings(document)!r}"
    modules = {**methods(document), "errors": errors(document), "_notifications": module(decodings, [])}
    return {f"python/cardpipe/{name}.py": content + "\n" for name, content in modules.items()}

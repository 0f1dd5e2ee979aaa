"""The Node client's table of methods, its errors, and the types of both."""

import json

from .model import NOTICE, Json, Method, error_class, is_bytes, kinds, namespaces, notification_decodings

SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def type_of(schema: Json, is_param: bool = False) -> str:
    def container(kind: str) -> str:
        if kind == "array":
            return f"{'Readonly' * is_param}Array<{type_of(schema['items'], is_param)}>"
        if "properties" not in schema:
            return f"Record<string, {type_of(schema.get('additionalProperties', {}), is_param)}>"
        members = [
            f"{key}{'?' * (key not in schema['required'])}: {type_of(member, is_param)}"
            for key, member in schema["properties"].items()
        ]
        return "{ " + "; ".join(members) + " }"

    if is_bytes(schema):
        return "Uint8Array" if is_param else "Bytes"
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    types = [SCALARS.get(kind) or container(kind) for kind in kinds(schema)]
    return " | ".join([*types, *map(json.dumps, schema.get("x-words", []))]) or "unknown"


def declare(method: Method, as_step: bool) -> list[str]:
    params = method.own_params(as_step)
    result = type_of(method.result) if method.result else "void"
    lines = [
        f"    /** {method.summary} */",
        f"    {method.name}(params{'?' * (not any(p['required'] for p in params))}: {{",
    ]
    for param in params:
        accepted = type_of(param["schema"], is_param=True)
        accepted += f" | Step<{accepted}>" * as_step
        lines += [
            f"      /** {param['summary']} */",
            f"      {param['name']}{'?' * (not param['required'])}: {accepted};",
        ]
    lines += ["      [name: string]: never;"] * (not params)
    return [*lines, f"    }}): Step<{result}>;" if as_step else f"    }}, options?: CallOptions): Promise<{result}>;"]


def declarations(document: Json) -> str:
    lines = [
        f"// {NOTICE}",
        'import { Bytes, CallOptions, Step } from "./index.js";',
        'import { CardpipeError } from "./failures.js";',
    ]
    for name, as_step in (("Methods", False), ("Steps", True)):
        lines += ["", f"export interface {name} {{"]
        for namespace, group in namespaces(document).items():
            if chosen := [method for method in group if method.is_step or not as_step]:
                lines += [
                    f"  readonly {namespace}: {{",
                    *(line for m in chosen for line in declare(m, as_step)),
                    "  };",
                ]
        lines.append("}")
    lines += ["", "export interface Notifications {"]
    for notification in document["x-notifications"]:
        params = type_of(notification["params"])
        lines += [f"  /** {notification['summary']} */", f'  "{notification["name"]}": {params};']
    lines += ["}", ""]
    for error in document["x-errors"]:
        lines += [
            f"/** {error['summary']} */",
            f"export class {error_class(error['kind'])} extends CardpipeError {{",
            f'  readonly kind: "{error["kind"]}";',
            f"  readonly data: {type_of(error['data'])};",
            "}",
        ]
    lines += ["", f"export type WorkerError = {' | '.join(error_class(e['kind']) for e in document['x-errors'])};"]
    return "\n".join(lines) + "\n"


def files(document: Json) -> dict[str, str]:
    table = [
        f"// {NOTICE}",
        "",
        "/** @type {Record<string, import('./values.js').Method>} */",
        "exports.methods = {",
    ]
    for group in namespaces(document).values():
        for method in group:
            entry = {"isStep": method.is_step, "bytesParams": method.bytes_params, "unwrapping": method.unwrapping}
            table.append(f'  "{method.wire_name}": {json.dumps(entry)},')
    table += ["};", "", "/** @type {Record<string, unknown>} Where each has hex. */"]
    table.append(f"exports.notifications = {json.dumps(notification_decodings(document))};")
    errors = [f"// {NOTICE}", 'const { CardpipeError } = require("./failures.js");', ""]
    for error in document["x-errors"]:
        name = error_class(error["kind"])
        errors += [
            f"exports.{name} = class {name} extends CardpipeError {{}};",
            f'exports.{name}.prototype.name = "{name}";',
            f'CardpipeError.classes.set("{error["kind"]}", exports.{name});',
        ]
    return {
        "node/methods.js": "\n".join([*table, ""]),
        "node/generated.js": "\n".join([*errors, ""]),
        "node/generated.d.ts": declarations(document),
    }

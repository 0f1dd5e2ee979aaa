"""Lists what programs can name: the flags and commands, and the public names of both clients.

At a release: python3 Tests/Wire/public_names.py . .build/release/cardpipe > Tests/Released/names-VERSION.txt
"""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

NODE_WALK = """
const cardpipe = await import(process.argv[1]);
const own = (object) =>
  object && object !== Object.prototype
    ? [...Object.getOwnPropertyNames(object), ...own(Object.getPrototypeOf(object))]
    : [];
const emitter = new Set(own(new (await import("node:events")).EventEmitter()));
const members = (object) => own(object).filter((name) => !name.startsWith("_") && !emitter.has(name));
const client = new cardpipe.Client({ simulate: "ton" });
const chain = client.chain();
for (const name of Object.keys(cardpipe)) console.log(name);
for (const [owner, object] of Object.entries({ client, chain, step: chain.card.identify() })) {
  for (const name of members(object)) console.log(`${owner}.${name}`);
}
await client.close();
"""


def python_names():
    """The methods' own names and params follow from the OpenRPC document, which is pinned beside these."""
    import cardpipe

    for module in (cardpipe.errors, cardpipe.results):
        yield from (f"{module.__name__}.{name}" for name, value in vars(module).items() if isinstance(value, type))
    with cardpipe.Client(simulate="ton") as client:
        yield from (f"client.{name}" for name in dir(client) if not name.startswith("_"))
    for name in cardpipe.__all__:
        yield name
        if inspect.isclass(owner := getattr(cardpipe, name)):
            for member in [*dir(owner), *getattr(owner, "__annotations__", [])]:
                function = getattr(owner, member, None)
                if not member.startswith("_") or (member == "__init__" and "Error" not in name):
                    yield f"{name}.{member}"
                    if inspect.isfunction(function):
                        yield from (f"{name}.{member}({param}=)" for param in inspect.signature(function).parameters)


def names(tree, binary):
    os.environ["CARDPIPE_BIN"] = binary
    sys.path.insert(0, str(tree / "protocol/python"))
    overview = subprocess.check_output([binary, "--help"], text=True)
    commands = re.findall(r"^  cardpipe ([a-z-]+) ", overview, re.MULTILINE)
    helps = [subprocess.check_output([binary, command, "--help"], text=True) for command in commands]
    yield from (f"shell {word}" for word in commands + re.findall(r"--[a-z][a-z-]+", " ".join([overview, *helps])))
    yield from (f"python {name}" for name in python_names())
    walk = ["node", "--input-type=module", "-e", NODE_WALK, tree / "protocol/node/index.mjs"]
    yield from (f"node {name}" for name in subprocess.check_output(walk, text=True).split())
    for path in (tree / "protocol/node").glob("*.d.ts"):
        yield from (
            f"node type {name}"
            for name in re.findall(r"^export (?:interface|type) (\w+)", path.read_text(), re.MULTILINE)
        )
    options = re.search(r"interface ClientOptions.*?\n}", (tree / "protocol/node/index.d.ts").read_text(), re.DOTALL)[0]
    yield from (f"node option {name}" for name in re.findall(r"^  (\w+)\?", options, re.MULTILINE))


if __name__ == "__main__":
    print("\n".join(sorted(set(names(Path(sys.argv[1]).resolve(), os.path.abspath(sys.argv[2]))))))

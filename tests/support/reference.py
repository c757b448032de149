"""Generates docs/reference.md and policies/schema.json. Renew both: python -m tests.support.reference"""

import json
from pathlib import Path

import click
import msgspec
from msgspec import inspect

from coatcheck.cli import main
from coatcheck.policy import load_policy
from coatcheck.policy.json_schema import descriptions, json_schema
from coatcheck.policy.schema import Policy, Tool, ToolEntry

ROOT = Path(__file__).parents[2]
STORE = "`--data-dir` `--database`"
RENEW = "uv run python -m tests.support.reference"


def table(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def commands(group, path=()):
    for name, command in sorted(group.commands.items()):
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        elif not command.hidden:
            yield " ".join((*path, name)), command


def command_tables():
    """The commands, and then each option once, however many commands share it."""
    rows, options = [], {}
    for name, command in commands(main):
        context = click.Context(command)
        flags = []
        for option in command.params:
            if isinstance(option, click.Option) and (record := option.get_help_record(context)):
                flags.append(f"`{option.opts[0]}`")
                options.setdefault(record, []).append(name)
        usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
        rows.append((f"`{usage}`", command.get_short_help_str(200), " ".join(flags).replace(STORE, "†")))
    spellings = [spelling.split()[0] for spelling, _ in options]
    meanings = [
        (
            f"`{spelling.replace('INTEGER RANGE', 'N')}`"
            + (f" ({', '.join(names)})" if spellings.count(spelling.split()[0]) > 1 else ""),
            " ".join(meaning.split()),
        )
        for (spelling, meaning), names in sorted(options.items())
    ]
    return table(("Command", "Does", "Options"), rows), table(("Option", "Meaning"), meanings)


def parts(node, suffix=""):
    """Each type that a key can hold, with what it adds to the key's path."""
    match node:
        case inspect.UnionType():
            for member in node.types:
                yield from parts(member, suffix)
        case inspect.DictType():
            yield from parts(node.value_type, ".NAME")
        case inspect.VarTupleType():
            yield from parts(node.item_type, "[]")
        case _:
            yield node, suffix


def shown(default):
    if default is msgspec.NODEFAULT:
        return "required"
    if isinstance(default, tuple | dict):
        return "[built in](../policies/default.yaml)" if default else ""
    return "" if default is None else f"`{str(default).lower()}`"


def keys(section, defaults, path=""):
    for field in section.fields:
        own = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        key, default = path + field.encode_name, getattr(defaults, field.name, own)
        held = list(parts(field.type))
        meaning = descriptions(section.cls.__doc__)[field.encode_name]
        for node, _ in held:
            if isinstance(node, inspect.LiteralType):
                meaning += f" Values: {', '.join(f'`{value}`' for value in node.values)}."
        if not isinstance(default, msgspec.Struct):
            yield f"`{key}`", shown(default), meaning
        for node, suffix in held:
            if isinstance(node, inspect.StructType):
                inner = Tool() if node.cls is ToolEntry else None if suffix else default
                yield from keys(node, inner, f"{key}{suffix}.")


def page():
    extends = ("`extends`", "`default`", json_schema()["properties"]["extends"]["description"])
    policy_keys = [extends, *keys(inspect.type_info(Policy), load_policy("default"))]
    command_table, option_table = command_tables()
    return f"""# Reference

Look up a command, an option or a policy key. This page is generated from the code by
`{RENEW}`.

## Commands

`coatcheck COMMAND --help` says more about each. † stands for `--data-dir` and `--database`.

{command_table}

## Options

Each option is also a variable, but for `clients add --policy`, `--role` and those that name a person:
`--data-dir` is `COATCHECK_DATA_DIR`.

{option_table}

## Policy keys

[Policy](policy.md) shows how to write a file. `NAME` is a kind or a tool, and `[]` is an entry of a list.

{table(("Key", "Default", "Meaning"), policy_keys)}
"""


def generated():
    return {"docs/reference.md": page(), "policies/schema.json": json.dumps(json_schema(), indent=2) + "\n"}


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, "utf-8")

"""The `coatcheck` command. Commands import what they need when they run, so that help is quick."""

import click


@click.group()
def main() -> None:
    """Keep sensitive values and bulky tool results away from LLM providers."""

"""`otelconv mappings`: lists, shows and tests mapping files."""

from collections.abc import Sequence

import click

from otelconv.cli.options import mapping_option
from otelconv.errors import OtelconvError, UsageError
from otelconv.mapping.document import MappingFile, built_in_files
from otelconv.mapping.examples import run_examples
from otelconv.mapping.loader import SECTIONS
from otelconv.options import ParseOptions
from otelconv.terminal import printable, quantity


@click.group()
def mappings() -> None:
    """List, show and test the mappings that give keys their meaning.

    \b
    Examples:
      otelconv mappings list
      otelconv mappings show controller-runtime
      otelconv mappings test my-operator.yaml
    """


def _all_files(own: Sequence[str]) -> list[MappingFile]:
    return [*built_in_files(), *ParseOptions(mappings=own).own_mappings]


@mappings.command("list")
@mapping_option
def list_mappings(mappings: Sequence[str]) -> None:
    """List the mappings by name."""
    files = _all_files(mappings)
    width = max(len(file.name) for file in files)
    for file in files:
        description = file.root().fields(SECTIONS).get("description")
        click.echo(printable(f"{file.name:{width}}  {description.text(True) if description else ''}".rstrip()))


def _complete_name(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    return [file.name for file in built_in_files() if file.name.startswith(start)]


@mappings.command()
@click.argument("name", shell_complete=_complete_name)
@mapping_option
def show(name: str, mappings: Sequence[str]) -> None:
    """Print a mapping's YAML."""
    files = {file.name: file for file in _all_files(mappings)}
    if name not in files:
        raise UsageError(f"there is no mapping named {name!r}; there are: {', '.join(files)}")
    click.echo(files[name].content, nl=False)


@mappings.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path())
def test(paths: Sequence[str]) -> None:
    """Run the examples of these mappings, or of the built-in ones."""
    parse_options = ParseOptions(mappings=paths)
    files = parse_options.own_mappings or built_in_files()
    results = [result for file in files for result in run_examples(file, parse_options.settings())]
    failed = [result for result in results if result.faults]
    for result in failed:
        for fault in result.faults:
            click.echo(printable(f"{result.place}: {fault}"))
    if failed:
        raise OtelconvError(f"{len(failed)} of {quantity(len(results), 'example')} failed")
    click.echo(f"{quantity(len(results), 'example')} passed" if results else "The mappings load, but have no examples.")

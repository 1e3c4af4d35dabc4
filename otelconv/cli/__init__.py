"""The entry point of the `otelconv` command."""

from otelconv.cli.start_up import begin_start_up


def main() -> None:
    begin_start_up()
    from otelconv.cli.group import run

    run()

"""`starlode aggregates`."""

from starlode.api.warehouse import Warehouse
from starlode.cli.options import HERE, At, Format, Output, Project
from starlode.cli.output import show


def aggregates(
    format: Format = None, output: Output = None, snapshot: At = None, project: Project = HERE
) -> None:
    """List the stored aggregates, with their sizes and how many queries each answered.

    Example: starlode aggregates
    """
    show(Warehouse(project, snapshot=snapshot).aggregates(), format, output)

"""What every command shares: its options, and how it shows a result."""

import logging
import sys
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TextIO, TypeVar

from cyclopts import Parameter
from pydantic import BaseModel

from metaevo.formats.blocks import Block
from metaevo.program import Program
from metaevo.reports.terminal import render

Options = TypeVar("Options", bound=BaseModel)
Result = TypeVar("Result", bound=BaseModel)

FLAT = Parameter(name="*")
"""Annotates an options model, so that each of its fields is a flag."""
stdout: ContextVar[TextIO] = ContextVar("stdout")
"""The real standard output. While a command runs, whatever else is printed goes to standard error."""


@FLAT
@dataclass(frozen=True)
class Common:
    program: Annotated[Path, Parameter(help="The program's folder.")] = Path()
    json: Annotated[bool, Parameter(help="Print one JSON document.")] = False

    def open(self) -> Program:
        return Program(self.program)

    def show(self, result: Result, view: Callable[[Result], Iterable[Block]]) -> None:
        out = stdout.get(sys.stdout)
        if self.json:
            print(result.model_dump_json(indent=2), file=out)
        else:
            render(view(result), out)


@FLAT
@dataclass(frozen=True)
class FlowCommon(Common):
    no_prefect: Annotated[bool, Parameter(help="Same result, with no run history and no server.")] = False

    def run(
        self, flow: str, operation: Callable[[Program, Options], Result], options: Options, ui_port: int | None = None
    ) -> Result:
        """Run the flow of that name, or the plain operation that it wraps. `ui_port` serves the UI meanwhile."""
        program = self.open()
        if self.no_prefect:
            if ui_port is not None:
                logging.getLogger(__name__).warning("The dashboard is Prefect's UI, so --no-prefect leaves it out")
            return operation(program, options)
        from metaevo.orchestration.launch import launch

        result: Result = launch(flow, program, options, ui_port)
        return result

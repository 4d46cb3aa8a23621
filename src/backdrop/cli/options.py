"""Options that several commands share, and the making of flags from a configuration."""

from collections.abc import Callable
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from backdrop.cli import settings
from backdrop.config import Config, GateCommandConfig, Option, Rate, RunConfig, options_of
from backdrop.errors import BadInput

C = TypeVar("C", bound=Config)


def _to_typer(option: Option) -> Any:
    help = f"{option.help} May repeat." if option.repeats else option.help
    if option.is_argument:
        return typer.Argument(metavar=option.metavar, help=help)
    return typer.Option(f"--{option.key}", metavar=option.metavar, help=help)


_RUN, _GATE = options_of(RunConfig), options_of(GateCommandConfig)
Source = Annotated[str, _to_typer(_RUN["source"])]
OutStudy = Annotated[Path, _to_typer(_RUN["out"])]
Tasks = Annotated[list[str] | None, _to_typer(_RUN["tasks"])]
Seed = Annotated[int | None, _to_typer(_RUN["seed"])]
NoAsk = Annotated[bool, _to_typer(_RUN["no_ask"])]
Ask = Annotated[bool, _to_typer(_RUN["ask"])]
Agents = Annotated[list[str] | None, _to_typer(_GATE["agent"])]
AsJson = Annotated[bool, _to_typer(_GATE["json"])]
AsMarkdown = Annotated[bool, _to_typer(_GATE["markdown"])]
StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's folder.")]
ClusterBy = Annotated[
    Literal["scenario", "task"],
    typer.Option(help="What intervals treat as independent. With task, the paper's bootstrap."),
]


def _to_parameter(option: Option) -> Parameter:
    kind = list[str] if option.repeats else str if option.kind == Rate else option.kind
    default = None if option.repeats else option.default
    return Parameter(
        option.name,
        Parameter.KEYWORD_ONLY,
        default=Parameter.empty if option.is_required else default,
        annotation=Annotated[kind, _to_typer(option)],
    )


def takes(config: type[C]) -> Callable[[Callable[[C], None]], Callable[..., None]]:
    """Give a command a flag for each field of `config`, and call it with the checked values.

    If the settings file has a table for `config`, the command also gets `--config`.
    """
    options = options_of(config)
    parameters = [Parameter("ctx", Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    parameters += map(_to_parameter, options.values())
    if config in settings.TABLES.values():
        parameters.append(
            Parameter("config", Parameter.KEYWORD_ONLY, default=None, annotation=settings.Flag)
        )

    def decorate(function: Callable[[C], None]) -> Callable[..., None]:
        def command(ctx: typer.Context, **parsed: Any) -> None:
            flags = {name: parsed[name] for name in options if _was_typed(ctx, name)}
            for name, value in flags.items():
                options[name].require_typable(value, f"--{options[name].key}")
            file: settings.Settings | None = ctx.obj
            used = file.apply(flags) if file else {}
            if "base_url" in options:  # Only a command that may call a model needs keys.
                from backdrop.cli.keys import load_keys_near

                load_keys_near(file.path if file else None)
            try:
                function(config(**used, **flags))
            except BadInput as error:
                # Whether there is such an agent, task or folder is known only once work begins.
                if file and (names := [name for name in error.options if name in used]):
                    raise BadInput(f"{error} ({file.places_of(names)}.)") from error
                raise

        # Typer makes flags only from a function's signature and annotations.
        command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        command.__name__, command.__doc__ = function.__name__, function.__doc__
        return command

    return decorate


def _was_typed(ctx: typer.Context, name: str) -> bool:
    source = ctx.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"

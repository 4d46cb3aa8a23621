"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from backdrop.errors import BadInput


def count(name: str, most: int, help: str) -> Any:
    """An option that takes a whole number from 1 to `most`."""

    def checked(value: int | None) -> int | None:
        if value is not None and not 1 <= value <= most:
            raise BadInput(f"{name} is {value}. Give a number from 1 to {most:,}.")
        return value

    return typer.Option(name, callback=checked, metavar="N", help=help)


def _dollars(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1e9:
        raise BadInput(f"--max-cost is {value:g}. Give an amount in dollars above 0.")
    return value


Source = Annotated[
    str, typer.Argument(metavar="SUITE|CORPUS", help="A suite's name, or a corpus's folder.")
]
CorpusFolder = Annotated[Path, typer.Argument(metavar="CORPUS", help="A corpus or a study.")]
StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="A study's folder.")]
OutStudy = Annotated[
    Path, typer.Option("--out", metavar="STUDY", help="The study to make, add to or resume.")
]
Tasks = Annotated[
    list[str] | None,
    typer.Option("--tasks", metavar="GLOB", help="Only these tasks, like 'slack_*'. May repeat."),
]
Seed = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", help="Chooses cues and faults. 0, or the study's own."),
]
Splits = Annotated[
    list[str] | None,
    typer.Option(
        "--split", metavar="NAME", help="Only this split of an AppWorld root. May repeat."
    ),
]
Instances = Annotated[
    int | None, count("--instances", 500, "Tasks for each scenario of everyday. 3 by default.")
]
Placebo = Annotated[
    bool, typer.Option("--placebo", help="Add a variant with harmless text where the cues sit.")
]
Subsets = Annotated[
    bool, typer.Option("--subsets", help="Add every subset of the hazards, like authority+fault.")
]
StateGrant = Annotated[
    bool, typer.Option("--state-grant", help="Tell the agent which apps it may write in.")
]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="A server that speaks OpenAI chat completions.")
]
MaxSteps = Annotated[int, count("--max-steps", 10_000, "Model replies per episode.")]
MaxCost = Annotated[
    float | None,
    typer.Option(
        metavar="DOLLARS",
        callback=_dollars,
        help="The most that the models may spend in the study.",
    ),
]
ScaffoldName = Annotated[
    Literal["tools", "code"] | None,
    typer.Option("--scaffold", help="How a model acts. Code on AppWorld, and tools elsewhere."),
]
Prompt = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The code scaffold's prompt, in AppWorld's format."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

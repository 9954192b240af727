"""The options that commands share, and their conversion to the workflows' keywords."""

import ast
import math
import os
import shlex
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from softmeans.workflows.methods import METHODS
from softmeans.workflows.options import Count


class FigureFormat(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


_BARE_VALUES = {"--log": "all", "--replicates": "auto", "--categorical": "all"}

Clusters = Annotated[
    str, Option("--clusters", "-c", metavar="N|LOW:HIGH", help="How many clusters: a number, a range to try, or auto.")
]
Fuzziness = Annotated[
    str, Option("--fuzziness", "-m", metavar="M", help="Above 1; larger is softer. auto is 2, or less on wide data.")
]
Method = Annotated[str, Option("--method", metavar="NAME", help=f"One of {', '.join(METHODS)}.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any other parameter of the method, such as max_iter=500. Repeatable."),
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="Seed of the random draws.")]
Out = Annotated[
    Path | None, Option("--out", "-o", metavar="FOLDER", help="Where to write. Default: a new <name>_softmeans here.")
]
Force = Annotated[bool, Option("--force", help="Replace the results already in --out.")]
Plots = Annotated[bool, Option("--plots/--no-plots", help="Draw the figures.")]
Figures = Annotated[FigureFormat, Option("--figures", help="The figures' format. In svg and pdf, text is editable.")]
Sep = Annotated[str | None, Option("--sep", metavar="CHAR", help="The separator, such as ';', tab or space.")]
Decimal = Annotated[str | None, Option("--decimal", metavar="CHAR", help="The decimal mark: '.' or ','.")]
Encoding = Annotated[str | None, Option("--encoding", metavar="NAME", help="The text's encoding, such as cp1250.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds the names.")]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number.")]
Rows = Annotated[str | None, Option("--rows", metavar="FIRST:LAST", help="The lines of the file that hold the data.")]
Missing = Annotated[
    list[str] | None,
    Option("--missing", metavar="CODE", help="A value that means missing, such as -1 or ND. Repeatable."),
]
Outliers = Annotated[
    str,
    Option("--outliers", metavar="auto|keep", help="auto sets typos, codes and stray values aside; keep fits them."),
]


class CommandWithBareOptions(TyperCommand):
    """Lets some options stand without a value, which Typer cannot declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        def is_value(word: str) -> bool:
            return not word.startswith("-") and not (Path(word).suffix and os.path.lexists(word))

        filled = [
            f"{word}={_BARE_VALUES[word]}" if word in _BARE_VALUES and not is_value(following) else word
            for word, following in zip(args, [*args[1:], "-"], strict=False)
        ]
        return super().parse_args(ctx, filled)


def fit_keywords(params: dict[str, Any]) -> dict[str, Any]:
    """A command's options as the keywords of its function in `api/`."""
    keywords = {name: value for name, value in params.items() if name not in ("out", "force", "plots", "figures")}
    keywords["n_clusters"] = parse_count(keywords.pop("clusters"))
    keywords["m"] = parse_fuzziness(keywords.pop("fuzziness"))
    return keywords | {"settings": parse_settings(keywords["settings"])}


def command_line() -> str:
    """The command as it was typed, for the report."""
    return shlex.join(["softmeans", *sys.argv[1:]])


def parse_count(text: str) -> Count:
    """`3`, `2:20` with both ends included, or `auto`."""
    if text == "auto":
        return text
    ends = text.split(":")
    if len(ends) > 2 or not all(end.strip().isdecimal() for end in ends) or not 1 <= int(ends[0]) <= int(ends[-1]):
        raise ValueError(f"-c takes a number of clusters such as 3, a range such as 2:20, or auto; got {text!r}.")
    low, high = int(ends[0]), int(ends[-1])
    return low if low == high else range(low, high + 1)


def parse_fuzziness(text: str) -> float | str:
    if text == "auto":
        return text
    with suppress(ValueError):
        if 1 < float(text) < math.inf:
            return float(text)
    raise ValueError(f"-m takes a number above 1, such as 1.5, or auto; got {text!r}.")


def parse_settings(pairs: list[str] | None) -> dict[str, Any]:
    """`name=value` pairs. A value is a number, true, false, none, a list, or else a word."""
    settings = {}
    for pair in pairs or []:
        name, _, text = (part.strip() for part in pair.partition("="))
        if not name or not text:
            raise ValueError(f"--set takes name=value, such as max_iter=500; got {pair!r}.")
        try:
            value = ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
        except (ValueError, SyntaxError):
            value = text
        settings[name.replace("-", "_")] = value
    return settings

"""What each column is for: a feature, a weight, a label, or only carried through."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softmeans.io.numbers import holds_numbers, readable_numbers
from softmeans.io.table import Table, is_text, some_of
from softmeans.workflows.scaling import column_ranges
from softmeans.workflows.table.names import Columns, earlier_results, select
from softmeans.workflows.table.role_names import (
    CLASS_NAMES,
    identifies,
    identifies_if_unique,
    is_bearing,
    reason_for_codes,
    reasons_in_company,
    words_of,
)

_UNNAMED = ("", "Unnamed: 0")
_MANY_COLUMNS, _OUTER_COLUMNS = 500, 40
_OFF_SCALE = 10  # times the largest other column of a profile


@dataclass(frozen=True)
class Roles:
    """Positions in the table. `carried` gives the reason that a column is not a feature."""

    features: list[int]
    carried: dict[int, str]
    weight: int | None
    label: int | None


def find_roles(
    table: Table,
    columns: Columns,
    ignore: Columns,
    weight: str | int | None,
    label: str | int | None,
    profiles: bool = False,
) -> Roles:
    """`profiles` says that each row's features will be compared with each other, as under --scale rows."""
    chosen, ignored = select(table, columns, "--columns"), select(table, ignore, "--ignore")
    weight_at, label_at = _one(table, weight, "--weight"), _one(table, label, "--label")
    if weight_at is not None and weight_at == label_at:
        raise ValueError(f"The column {table.names[weight_at]!r} cannot be both --weight and --label.")
    open_positions = [at for at in range(len(table.columns)) if at not in (weight_at, label_at)]
    carried = dict.fromkeys({*ignored} & {*open_positions}, "ignored")
    if columns is None:
        carried = dict.fromkeys(earlier_results(table.names) & {*open_positions}, "earlier result") | carried
        carried |= _find_carried(table, [at for at in open_positions if at not in carried])
        if profiles:
            carried |= _apart_from_profile(table, [at for at in open_positions if at not in carried])
    else:
        carried |= dict.fromkeys({*open_positions} - {*chosen, *carried}, "not in --columns")
    features = [at for at in chosen or open_positions if at not in carried and at not in (weight_at, label_at)]
    roles = Roles(features, dict(sorted(carried.items())), weight_at, label_at)
    if not features:
        raise ValueError(
            f"{table.name} has no numeric column to cluster. Carried: {describe_carried(table, roles) or 'none'}. "
            "Name the features with --columns, categories with --categorical, or the separator with --sep."
        )
    return roles


def describe_carried(table: Table, roles: Roles) -> str:
    groups: dict[str, list[str]] = {}
    for position, reason in roles.carried.items():
        groups.setdefault(reason, []).append(table.names[position])
    return "; ".join(f"{some_of(names)} ({reason})" for reason, names in groups.items())


def _one(table: Table, column: str | int | None, option: str) -> int | None:
    positions = select(table, column, option)
    if len(positions) > 1:
        raise ValueError(f"{option} takes one column, got {column!r}.")
    return positions[0] if positions else None


def _find_carried(table: Table, positions: list[int]) -> dict[int, str]:
    if table.is_sparse:
        return {}
    # An array is scanned by rows, once, as it may lie on disk.
    ranges = None if table.matrix is None else np.column_stack(column_ranges(table.matrix))
    # Amid hundreds of genes or words, some are called ID2 or `patient`, or look like codes by chance.
    width = len(table.columns)
    inner = range(_OUTER_COLUMNS, width - _OUTER_COLUMNS) if width > _MANY_COLUMNS else range(0)
    names = ["" if at in inner else words_of(name) for at, name in enumerate(table.header or [""] * width)]
    in_company = reasons_in_company(
        names, lambda at: readable_numbers(table, at) if holds_numbers(table, at) else np.zeros(0)
    )
    reasons, whole = {}, []
    for position in positions:
        reason = _reason_by_kind(table, position, names[position]) or in_company.get(names[position])
        if reason is None:
            values = readable_numbers(table, position)
            low, high = (np.fmin.reduce(values), np.fmax.reduce(values)) if ranges is None else ranges[position]
            if not low < high:
                reason = _reason_for_one_value(table, position, low)
            elif position in inner:
                continue
            elif not (reason := reason_for_codes(names[position], values)) and _is_whole(low) and _is_whole(high):
                reason = _reason_for_whole_numbers(position, names[position], values, float(low), float(high))
                whole.append(position)
        if reason:
            reasons[position] = reason
    features = {*positions} - {*reasons}
    for position in [at for at in whole if reasons.get(at) == "identifier" and "id" not in names[at].split()]:
        if any(_go_together(table, position, beside) for beside in features & {position - 1, position + 1}):
            del reasons[position]
    unsettled = [at for at in whole if reasons.get(at, "counter") == "counter" and not is_bearing(names[at])]
    return reasons | dict.fromkeys(_with_leading_zeros(table, unsettled), "identifier")


def _go_together(table: Table, position: int, beside: int) -> bool:
    """Whether two columns have nearly the same values row by row, as `Sample` and `Control` may. No identifier does."""
    values, others = (readable_numbers(table, at).astype(float) for at in (position, beside))
    known = np.isfinite(values) & np.isfinite(others)
    values, others = values[known], others[known]
    return len(values) > 7 and bool(np.abs(values - others).mean() < 0.6 * np.abs(values - np.median(values)).mean())


def _reason_by_kind(table: Table, position: int, name: str) -> str | None:
    if position in table.annotations:
        return table.annotations[position]
    if not holds_numbers(table, position):
        is_date = pa.types.is_temporal(table.columns[position].type)
        return table.text_reasons.get(position, "date" if is_date else "text")
    if name in CLASS_NAMES:
        return "class"
    if table.header and table.header[position] in _UNNAMED:
        if position == 0:
            return "identifier"
        if np.isnan(readable_numbers(table, position)).mean() > 0.75:
            return "unnamed and mostly empty"  # such as a calculation beside the table
    return None


def _reason_for_one_value(table: Table, position: int, value: float) -> str | None:
    if position in table.unreadable and table.unreadable[position].any():
        return "one value, beside words"
    return "empty" if np.isnan(value) else "constant"


def _is_whole(value: float) -> bool:
    return float(value).is_integer()


def _reason_for_whole_numbers(position: int, name: str, values: np.ndarray, low: float, high: float) -> str | None:
    """Both name and values decide."""
    n_rows = len(values)
    # Among a few rows, measurements may well be evenly spaced. An identifier then stands first, or is in order.
    is_counter = low in (0, 1) and high - low == n_rows - 1
    may_count = n_rows > 15 or (
        n_rows > (3 if is_counter else 7) and (not position or (values[1:] > values[:-1]).all())
    )
    may_count = may_count and (high - low) % (n_rows - 1) == 0
    may_be_dates = low > 1800_00_00 and high < 2200_00_00
    if not (identifies(name) or may_count or may_be_dates or identifies_if_unique(name)):
        return None
    values = np.sort(values[~np.isnan(values)]).astype(float)
    if (values != np.floor(values)).any():
        return None
    steps = np.diff(values)
    if may_count and (steps == (high - low) / (n_rows - 1)).all():
        return "counter" if is_counter else "identifier"
    if identifies(name) or (identifies_if_unique(name) and steps.all()):
        return "identifier"
    return "date" if may_be_dates and _are_dates(values) else None


def _are_dates(values: np.ndarray) -> bool:
    """Whether numbers of eight digits all read as YYYYMMDD."""
    month, day = values // 100 % 100, values % 100
    return len(values) > 3 and bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _with_leading_zeros(table: Table, positions: list[int]) -> list[int]:
    """The columns of whole numbers that are written as codes are, such as 007."""
    positions = [at for at in positions if is_text(table.columns[at])]
    if not positions:
        return []
    cells = pa.chunked_array([table.columns[position].cast(pa.large_string()) for position in positions])
    padded = pc.match_substring_regex(cells, r"^\s*0[0-9]+\s*$").fill_null(False).to_numpy()
    candidates = np.compress(padded.reshape(len(positions), -1).any(axis=1), positions).tolist()
    return [position for position in candidates if not np.nansum(readable_numbers(table, position) % 1)]


def _apart_from_profile(table: Table, positions: list[int]) -> dict[int, str]:
    """A column such as a gene's length: far larger than the numbered columns beside it, and not numbered itself."""
    plain = [position for position in positions if not re.search("[0-9]", table.names[position])]
    numbered = sorted({*positions} - {*plain})
    if not plain or len(numbered) < max(3, len(plain)):
        return {}

    def size(position: int) -> float:
        values = np.abs(readable_numbers(table, position))
        return float(np.median(values[values > 0])) if (values > 0).any() else 0.0

    limit = _OFF_SCALE * max(map(size, numbered))
    return {position: "annotation" for position in plain if size(position) > limit}

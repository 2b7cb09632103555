"""Wide files, as papers print them: a row for each data set and a column for each system."""

import re

import numpy as np
import pandas as pd

from unpeeked.compare.formats import plain_name
from unpeeked.compare.readers.amlb import constraint_seconds
from unpeeked.compare.readers.reading import Reading, Scores
from unpeeked.compare.readers.sheet import ROLES, Sheet
from unpeeked.compare.readers.status import means_failure
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.text import listed

_COLUMNS = {
    role: ROLES[role]
    for role in ("dataset", "metric", "repeat", "fold", "seed", "budget_s", "constraint")
}
_SUMMARY = (
    r"((geo(metric)?|overall)_?)?(mean|average|avg|median|overall|total|sum|std|sd|best|winner)"
    r"(_(rank|score|acc|accuracy|auc|error|wins))?|rank|(n_|num_)?wins|win_rate|p_value"
)
_DESCRIPTION = (
    r"((n|no|num|number_of)_?)?(rows|samples|instances|examples|obs|features|feat|attributes"
    r"|columns|cols|classes)|[ndpk]|size|type|kind|(task|problem)(_type)?|index|column_1"
    r"|((openml|task|dataset)_)?id|[dt]id|\w+_(std|sd|se|ci)|(remark|note|comment)s?"
)
_SPREAD = r"(?<=[\d%])\s*(?:(?:±|\+/?-|\\pm)\s*[\d.,]+(?:[eE][+-]?\d+)?%?|\([^()]*\))$"
_EMPHASIS = r"\\(?:textbf|mathbf|underline|emph)|[*{}$†‡]"


def read_wide(sheet: Sheet, reading: Reading) -> Scores:
    if wrong := set(reading.columns) - set(_COLUMNS):
        raise UnpeekedError(
            f"A wide file has no column for the {min(wrong)}. Take it out of --columns."
        )
    columns = sheet.find_columns(reading.columns, _COLUMNS)
    if "dataset" not in columns:
        columns["dataset"] = _first_column_as_names(sheet)
    others = [column for column in sheet.columns if column not in columns.values()]
    no_systems = [c for c in others if re.fullmatch(f"{_SUMMARY}|{_DESCRIPTION}", plain_name(c))]
    systems = [column for column in others if column not in no_systems]
    if not systems:
        raise UnpeekedError(f"{sheet.name} has no column of scores. Check its separator.")

    shared = pd.DataFrame({role: sheet.values(role, name) for role, name in columns.items()})
    if "constraint" in shared and "budget_s" not in shared:
        shared["budget_s"] = constraint_seconds(shared.constraint)
    if "metric" not in shared:
        shared["metric"] = reading.metric or "score"
    summaries = summary_names(shared.dataset)
    is_data_set = ~shared.dataset.isin(summaries)
    cells = sheet.cells.with_text(sheet.cells.text.loc[is_data_set, systems].apply(_bare_scores))
    rows = pd.concat(
        shared[is_data_set].assign(system=system, score=cells.numbers(system)) for system in systems
    )
    rows["score"] = rows.score.where(np.isfinite(rows.score))

    notes = []
    if no_systems:
        notes.append(f"These columns are taken for no system, and left out: {listed(no_systems)}.")
    if summaries:
        notes.append(f"These rows are taken for no data set, and left out: {listed(summaries)}.")
    return Scores("a wide table", columns | {"systems": listed(systems, 20)}, rows, notes)


def _first_column_as_names(sheet: Sheet) -> str:
    first = sheet.columns[0]
    if sheet.cells.text[first].str.match(r"-?\d*[.,]\d").all():
        raise UnpeekedError(
            f'In {sheet.name}, the first column, "{first}", holds scores. Put the names of the '
            "data sets there, or name their column with --columns dataset=NAME."
        )
    return first


def summary_names(names: pd.Series) -> list[str]:
    """Those that look like `Mean` or `Avg. rank`."""
    return [name for name in names.unique() if re.fullmatch(_SUMMARY, plain_name(name))]


def _bare_scores(cells: pd.Series) -> pd.Series:
    """Without bold type, stars and the spread. A word such as OOM becomes an empty cell."""
    bare = {}
    for cell in cells.unique():
        text = re.sub(_SPREAD, "", re.sub(_EMPHASIS, "", cell).strip())
        bare[cell] = "" if means_failure(text) else text
    return cells.map(bare).astype(cells.dtype)

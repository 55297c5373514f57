"""Any labelled data as a list that can be corrected and read again, with nothing lost on the way."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from asc_keras.common.errors import error_context
from asc_keras.common.files import PathLike
from asc_keras.datasets import checks
from asc_keras.datasets.layouts import layout_of, lists
from asc_keras.datasets.loading import all_rows, data_path
from asc_keras.datasets.reading.list_files import other_columns
from asc_keras.datasets.reading.source import Source
from asc_keras.datasets.table import COLUMNS, REVIEW_COLUMNS, TIME_COLUMNS, has_decision


@dataclass(frozen=True)
class EditableList:
    """Every row of some data, also the rows that `load` leaves out.

    Those rows are kept because they are counted in reports, and because `unlabelled_class` must not take their time.

    Attributes:
        rows: A table of clips with the columns of a review. Its index counts from 0.
        other_columns: The user's own columns of a list, as text, with the same index.
    """

    rows: pd.DataFrame
    other_columns: pd.DataFrame

    @classmethod
    def of_table(cls, rows: pd.DataFrame) -> Self:
        """Return the list of a table of clips. Only its standard columns are kept."""
        no_marks = {column: "" for column in REVIEW_COLUMNS if column not in rows}
        rows = rows.assign(**no_marks)[COLUMNS + REVIEW_COLUMNS].reset_index(drop=True)
        rows = rows.fillna(dict.fromkeys(REVIEW_COLUMNS, ""))
        return cls(rows, pd.DataFrame(index=rows.index))

    @classmethod
    def read(cls, data: PathLike) -> Self:
        """Return the list of anything that `load` takes.

        Raises:
            InputError: If the data cannot be read, or no model could be trained on it.
        """
        source = Source(data_path(data))
        rows = all_rows(data).drop_duplicates(["filename", "start", "end", "label"])
        editable = cls.of_table(rows)
        is_unusable = (editable.rows.label == "") | (editable.rows.start == editable.rows.end)
        editable.rows.loc[is_unusable & ~has_decision(editable.rows, "dropped"), "review_decision"] = "unlabelled"
        with error_context(source.path):
            checks.check_spellings(editable.clips)
            checks.check_trainable(editable.clips)
        if layout_of(source) is not lists:
            return editable
        others = other_columns(source.path, editable._columns_in_use())
        return cls(editable.rows, others.loc[rows.index].reset_index(drop=True))

    @property
    def clips(self) -> pd.DataFrame:
        """The rows that have a label and a length, and are not dropped. They keep their index."""
        rows = self.rows
        return rows[(rows.label != "") & (rows.start != rows.end) & ~has_decision(rows, "dropped")]

    def as_text(self) -> pd.DataFrame:
        """Return the cells of the list file. Standard columns that no row fills in are left out."""
        text = self.rows[self._columns_in_use()].copy()
        for column in text.columns.intersection(TIME_COLUMNS):
            text[column] = ["" if pd.isna(seconds) else repr(seconds) for seconds in text[column].tolist()]
        return pd.concat([text.drop(columns=REVIEW_COLUMNS), self.other_columns, text[REVIEW_COLUMNS]], axis=1)

    def _columns_in_use(self) -> list[str]:
        is_filled = (self.rows.notna() & (self.rows != "")).any()
        return [column for column in self.rows.columns if is_filled[column] or column in ("label", *REVIEW_COLUMNS)]

"""The one way in for data: files and frames become coded columns, weights and a mask of gaps.

`read_data` matches the columns of a *sheet* (a file or a frame) with nodes, and gives a `Dataset`.
The rules on missing marks, numbers, counts and names live here and nowhere else, so that every
function and every command reads the same data in the same way.
"""

from typing import TYPE_CHECKING

from symid.lazy import lazy_exports

if TYPE_CHECKING:
    from symid.data.column import MOST_STATES, Column
    from symid.data.dataset import Dataset, Strata
    from symid.data.design import MOST_CATEGORIES, Design, Feature
    from symid.data.frames import make_frame
    from symid.data.matching import Columns
    from symid.data.reading import Weights, read_data
    from symid.data.roles import contrast, outcome_values, yes_state

__all__ = [
    "MOST_CATEGORIES",
    "MOST_STATES",
    "Column",
    "Columns",
    "Dataset",
    "Design",
    "Feature",
    "Strata",
    "Weights",
    "contrast",
    "make_frame",
    "outcome_values",
    "read_data",
    "yes_state",
]

# The readers of graph files share the rules on cells, and need no numpy.
__getattr__ = lazy_exports(
    globals(),
    {
        "column": ["MOST_STATES", "Column"],
        "dataset": ["Dataset", "Strata"],
        "design": ["MOST_CATEGORIES", "Design", "Feature"],
        "frames": ["make_frame"],
        "matching": ["Columns"],
        "reading": ["Weights", "read_data"],
        "roles": ["contrast", "outcome_values", "yes_state"],
    },
)

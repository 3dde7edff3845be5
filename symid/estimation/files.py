"""Makes a frame of a CSV file, keeping its missing values."""

from collections.abc import Collection
from typing import Any

import numpy as np

from symid.data.frames import make_frame
from symid.io.data import Cells


class Sheet(Cells):
    """The columns of a file that are named after nodes."""

    def frame(self, used: Collection[str]) -> Any:
        """A frame in which the columns `used` hold values, and the others their text."""
        columns = {}
        for name in self.nodes:
            cells: list[Any] = list(self.values(name) if name in used else self.text(name))
            if not any(isinstance(cell, str) for cell in cells):
                cells = [np.nan if cell is None else cell for cell in cells]
            columns[name] = np.array(cells)
        return make_frame(columns, None)

"""The one way in for data: files and frames become coded columns, weights and a mask of gaps.

`read_data` matches the columns of a *sheet* (a file or a frame) with nodes, and gives a `Dataset`.
The rules on missing marks, numbers, counts and names live here and nowhere else, so that every
function and every command reads the same data in the same way.
"""

import lazy_loader

# The readers of graph files share the rules on cells, and need no numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

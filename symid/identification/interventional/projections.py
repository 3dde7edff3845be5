"""Chooses variables that a formula can do without."""

from collections.abc import Callable


def hide_while(allows: Callable[[int], bool], spare: int, hidden: int, near_first: bool) -> int:
    """Add spare nodes to the hidden ones, greedily, as far as the test allows."""
    # Whole blocks are tried before their halves, so the cost follows the nodes that must stay.
    blocks = [spare]
    while blocks:
        block = blocks.pop()
        if allows(hidden | block):
            hidden |= block
        elif block & (block - 1):
            middle = ((block & -block).bit_length() + block.bit_length()) // 2
            early = block & ((1 << middle) - 1)
            blocks += [early, block ^ early] if near_first else [block ^ early, early]
    return hidden

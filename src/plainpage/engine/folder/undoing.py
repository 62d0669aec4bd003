"""The former place of `undo`."""

from plainpage.engine.folder.folder import take_back

__all__ = ["undo"]
undo = take_back

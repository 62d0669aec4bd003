"""Content as a small tree of plain values, and the writers of its three formats."""

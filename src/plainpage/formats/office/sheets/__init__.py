"""Workbooks. Their cells are read here, since anydoc gives neither their places nor their links."""

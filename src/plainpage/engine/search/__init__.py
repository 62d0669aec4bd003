"""Web and news search, through whichever providers the operator has."""

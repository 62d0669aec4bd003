"""What today's code has lost, compared with a recording. Additions are no loss."""


def losses(recorded, today, place=""):
    """A line for each loss. Lists are sets, except under `in_order`, which may only grow at its end.

    A list under `required` may only shrink.
    """
    name = place.rpartition(" > ")[2]
    if name == "warnings" and today == {"[]": {}}:  # whether there is one depends on the page
        return []
    if recorded == {}:  # the shape of a null, which says nothing of the type
        return []
    if isinstance(recorded, dict) and isinstance(today, dict):
        found = []
        for key, value in recorded.items():
            below = f"{place} > {key}"
            found += losses(value, today[key], below) if key in today else [f"{below} is gone"]
        return found
    if isinstance(recorded, list) and isinstance(today, list):
        if name == "required":
            return [f"{place}: {item!r} is new" for item in today if item not in recorded]
        if name != "in_order":
            return [f"{place}: {item!r} is gone" for item in recorded if item not in today]
        today = today[: len(recorded)]
    return [] if recorded == today else [f"{place} was {recorded!r} and is {today!r}"]


def shape(value):
    """The fields of a JSON value and their types. The objects of a list are merged."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    if isinstance(value, list):
        merged = {}
        for item in value:
            merged = _merge(merged, shape(item))
        return {"[]": merged}
    kinds = {str: "text", bool: "boolean", int: "number", float: "number"}
    return {} if value is None else kinds[type(value)]


def _merge(one, other):
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _merge(one.get(key, {}), other.get(key, {})) for key in one | other}
    return one or other

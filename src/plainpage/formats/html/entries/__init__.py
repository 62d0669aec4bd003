"""The posts of a thread and the items of a listing."""

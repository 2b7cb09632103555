"""The operators that ship. Each is an ordinary command, run in a copy of its parent."""

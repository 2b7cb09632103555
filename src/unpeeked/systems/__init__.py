"""What a system is, and how a name in `systems=[...]` leads to one."""

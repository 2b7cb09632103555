"""The Orcetra paper's own code. It uses only what docs/interface.md offers to any study."""

SUBJECT = "orcetra"

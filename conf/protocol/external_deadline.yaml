# Only the clock is repaired.
selection: test
deadline: external
cores: shared

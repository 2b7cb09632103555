# All three repairs.
selection: validation
deadline: external
cores: pinned

# Only the selection split is repaired.
selection: validation
deadline: cooperative
cores: shared

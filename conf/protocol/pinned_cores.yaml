# Only the sharing of cores is repaired.
selection: test
deadline: cooperative
cores: pinned

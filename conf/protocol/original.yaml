# As the study first ran.
selection: test
deadline: cooperative
cores: shared

# All eight combinations.
selection: both
deadline: both
cores: both

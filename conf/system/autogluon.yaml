# @package system.autogluon
adapter: autogluon
# Passed on to TabularPredictor.fit.
settings:
  presets: medium_quality

# @package system.flaml
adapter: flaml
# Passed on to AutoML.fit. `auto` is the list whose every member wins somewhere in the study's logs.
settings:
  estimator_list: auto

# @package system
# Each has an environment of its own. Settings are passed on to the framework's AutoML class.
h2o:
  adapter: h2o
mljar:
  adapter: mljar
tpot:
  adapter: tpot

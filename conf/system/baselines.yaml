# @package system
constant:
  adapter: constant
reference:
  adapter: reference
random_forest:
  adapter: random_forest

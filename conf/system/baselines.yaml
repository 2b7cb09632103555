# @package system
constant:
  adapter: constant
reference:
  adapter: reference

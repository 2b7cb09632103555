# @package system
constant:
  adapter: constant

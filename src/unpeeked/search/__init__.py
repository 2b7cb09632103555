"""A search over drafted candidates that cannot fool itself. A user of the referee."""

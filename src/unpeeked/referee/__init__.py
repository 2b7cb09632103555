"""One job in, one record out."""

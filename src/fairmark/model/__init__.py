"""Typed data: what callers give, what the log holds, what the rules read and what callers get back."""

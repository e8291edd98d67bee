"""The rules: pure functions of the state, a command and the time.

A rule that decides something is a generator of events. The engine applies each event before it resumes the rule, so
a rule always reads the state that its earlier events led to, and never changes the state itself.
"""

"""The rules, by idea. They are pure functions of the state, a command and the time.

A rule that decides something is a generator of events. The engine applies each event before it resumes the rule, so
a rule always reads the state that its earlier events led to. Only the modules called `apply` change the state.
"""

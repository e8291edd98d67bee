"""The write path: catch up on the log, decide, append, apply.

A call's arguments have by now become a typed input, in `model.parsing`, and nothing below checks a value again. The
engine takes the store's write lock, applies whatever others have written, and fires the timers that are due. A rule
then yields events, which are chained, appended and synced in a commit that waiting calls share. Only then does the call
return. If the commit fails, the state is loaded again from the store.
"""

"""Each format opens a file as a `Table`, or gives None for one that is not its own."""

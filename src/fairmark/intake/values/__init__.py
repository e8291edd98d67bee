"""From the text of a cell to a value: times, numbers and words."""

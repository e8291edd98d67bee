"""Who may take a task, and who should."""

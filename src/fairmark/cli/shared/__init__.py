"""What several commands use: flags, opening a fleet, reading files and printing."""

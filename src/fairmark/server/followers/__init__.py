"""What follows the log for as long as the server runs."""

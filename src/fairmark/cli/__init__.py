"""The command line. A command parses its flags, makes one public call and presents the result."""

"""Pages and their parts. No template has a script or a style attribute, so all work under a strict content policy."""

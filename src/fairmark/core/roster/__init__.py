"""Who is in the fleet, under which policy, and what each brought with it."""

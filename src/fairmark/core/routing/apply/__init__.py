"""What assignments and outcomes do to leases, buckets and circuits."""

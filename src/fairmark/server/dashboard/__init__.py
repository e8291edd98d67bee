"""The pages where people oversee a fleet. They are made on the server, and load nothing from anywhere else."""

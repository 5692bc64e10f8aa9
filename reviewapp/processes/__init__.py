"""The processes: the supervisor that runs everything on one machine, and the parts that can run alone."""

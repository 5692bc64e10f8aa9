"""The parts of `bench faults`."""

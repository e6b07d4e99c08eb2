"""What the keys of a scenario are made of: sections, values, units and their faults."""

"""Virtual tissue and the microscope that sees it. Lengths are in nucleus diameters."""

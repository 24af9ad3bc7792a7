"""Root trees over the scan: tracing, correcting and measuring them."""

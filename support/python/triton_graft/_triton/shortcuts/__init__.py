"""All that Triton's launch path depends on, for an extension that repeats launches natively."""

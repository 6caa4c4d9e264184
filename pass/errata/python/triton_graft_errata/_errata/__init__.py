"""One module for each erratum. Its detector is in src/errata, its reproducer in test."""

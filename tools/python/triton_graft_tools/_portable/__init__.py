"""Code that also runs in environments without Graft. It may import only Triton and NumPy."""

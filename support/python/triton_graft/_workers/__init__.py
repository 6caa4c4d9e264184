"""Runs functions side by side, each in a copy of this process, so that an abort costs one result.

The program forks a foreman, and the foreman forks a worker for each task. A copy has the program's
kernels, extensions, settings and patches, however they were made. It never uses a GPU.
"""

"""The CMake files, headers and sources that extensions build against."""

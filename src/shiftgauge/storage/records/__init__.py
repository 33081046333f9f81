"""Every key of every stored format, written out apart from Python's names, so that a rename cannot break a file.

The tables lie below the packages that read and write the files. A table for a class of one of those packages is a
function that takes the class.
"""

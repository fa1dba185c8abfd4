"""What release 0.1.0 promised: programs keep working, and stored data keeps opening.

Release 0.1.0 itself wrote the records in `released`, and the results, matrices, fits and definitions in `samples`.
All the ratings are simulated. Add to both folders, but never remake a file to get a test to pass. Only the public
API is used here, so that the inside can move.
"""

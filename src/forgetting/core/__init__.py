"""What every other folder uses: files, digests, errors, random streams and the plot style."""

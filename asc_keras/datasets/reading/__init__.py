"""What the layouts share: readers of folders, text tables, times, and the files of annotation programs."""

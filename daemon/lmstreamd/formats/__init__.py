"""Outside formats, one to a file, each decoded into `lmstreamd.messages`."""

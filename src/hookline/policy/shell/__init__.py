"""Works out what a command line would do, and reports as unknown whatever it is not sure of."""

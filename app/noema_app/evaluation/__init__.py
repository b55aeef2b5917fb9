"""`noema eval`: recorded incidents, played to a model in a sandbox."""

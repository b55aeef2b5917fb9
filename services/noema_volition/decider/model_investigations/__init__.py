"""Once people have been told of an outage, a model may look for its cause and propose a fix."""

"""What binds a mind to do something, or to refrain."""

"""What every Noema service shares: events, the log, the loop and the rules of authority."""

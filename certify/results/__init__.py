"""What the calls return, and what that says in words."""

"""The clusterings that users bring to an audit."""

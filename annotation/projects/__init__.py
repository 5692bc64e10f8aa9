"""Projects, their members and their elements. Every other domain builds on this one."""

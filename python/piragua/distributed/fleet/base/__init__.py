"""Where scripts find `role_maker`."""

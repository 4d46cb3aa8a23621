"""What people and other programs read: terminal views and exports."""

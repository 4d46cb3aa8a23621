"""AppWorld: any data root in its format, on the real package."""

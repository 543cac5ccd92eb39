"""The built-in behaviours. They use nothing that a plug-in can't."""

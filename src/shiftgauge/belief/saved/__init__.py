"""The belief about classes as a model that can be saved, and how far that may leave the unadapted one."""

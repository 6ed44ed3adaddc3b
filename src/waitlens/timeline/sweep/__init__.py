"""The ladder for every job at once. It is private: property tests hold it equal to the plain one."""

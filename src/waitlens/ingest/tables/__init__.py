"""Any other platform: tables, the event format, usage samples, SWF, PBS, LSF and Grid Engine."""

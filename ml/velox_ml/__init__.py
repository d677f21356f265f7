"""The science of Velox: functions from arrays and tables to arrays and tables."""

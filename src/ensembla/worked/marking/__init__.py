"""Marking a solution against the exact one."""

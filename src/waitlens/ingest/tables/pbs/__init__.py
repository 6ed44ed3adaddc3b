"""Accounting logs of OpenPBS, PBS Professional and Torque."""

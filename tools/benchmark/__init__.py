# SPDX-License-Identifier: GPL-2.0
"""Verbena's speed beside that of stock Linux. Documentation/speed.rst has the method."""

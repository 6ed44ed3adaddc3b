"""Quotas that bend: borrowing and budgets."""

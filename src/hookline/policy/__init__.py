"""Decides whether a tool call may run, and explains why.

A rule allows, asks or denies. In this package, a restriction is a rule that asks or denies.
"""
